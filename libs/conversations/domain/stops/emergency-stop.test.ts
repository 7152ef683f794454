import { controlled, given, joins, stopped } from '../../../../test/conversations/steps.js';
import { requireRightToStop } from '../access/control.js';
import { recordEmergencyStop } from './begin-stop.js';

const at = '2030-01-01T00:00:00.000Z';

it('is for those who could take control, and takes it from another only when told to', () => {
  const { state } = given(
    controlled,
    joins('peer'),
    joins('watcher', ['observe', 'force-stop', 'confirm']),
  ).scenario;
  const stop = (actor: string, takeOver: boolean) => () =>
    requireRightToStop(state, actor, takeOver, state.lastActivityAt);
  expect(stop('owner', false)).not.toThrow();
  expect(stop('peer', true)).not.toThrow();
  expect(stop('peer', false)).toThrow('owner has control');
  expect(stop('watcher', true)).toThrow('take-control');
});

it('stops no later run, and none that has stopped', () => {
  const record = ({ scenario: { state } }, run = state.binding.execution) =>
    recordEmergencyStop(state, { run, actor: 'owner', at }, { id: 'late', at });
  expect(record(given(controlled))).toContainEqual(expect.objectContaining({ type: 'stop-requested' }));
  expect([record(given(controlled), 'earlier'), record(given(controlled, stopped))]).toEqual([[], []]);
});
