import {
  act,
  confirmed,
  controlled,
  dueCommands,
  given,
  harnessAsks,
  queued,
  stopped,
  turnSettles,
  working,
} from '../../../../test/conversations/steps.js';
import { policyOf, policyOfNewRun, switchPolicy } from './policy.js';

const switched = (mode) =>
  act((scenario) => scenario.decide((state, context) => switchPolicy(state, 'owner', mode, context)));
const seatBecomes = (changes) => (scenario) => void Object.assign(scenario.seat, changes);
const recovered = [stopped, confirmed('owner', 'recover')];
const mode = ({ state }) => policyOf(state).mode;
const anEdit = (call) => harnessAsks(call, { verdicts: { 'auto-edit': { allow: true, rule: 'mode' } } });

it('keeps waiting prompts in the queue, and then runs them', () => {
  given(controlled, working(), queued('owner', 'second'))
    .when(switched('auto-edit'))
    .expectStates('queueItem', ['working', 'queued'])
    .when(turnSettles(), dueCommands)
    .expectStates('queueItem', ['finished', 'dispatched']);
});

it('decides each call by the mode in force when the call is logged, and leaves an open question open', () => {
  given(controlled, working(), anEdit('before'), switched('auto-edit'), anEdit('during'))
    .when(switched('ask'), anEdit('after'))
    .expectStates('nativeDecision', ['pending', 'resolved', 'pending']);
});

it('stores nothing for the mode in force, or for one that the seat does not permit', () => {
  given(controlled).when(switched('ask'), switched('auto')).expectRefusal('refused').expectNothingStored();
});

it('carries a choice over to the next run, unless the seat has ceased to permit it', () => {
  given(controlled, switched('auto-edit'), recovered).expectThat(mode, 'auto-edit');
  given(controlled, switched('auto-edit'), seatBecomes({ policyModes: ['ask'] }), recovered)
    .expectThat(mode, 'ask')
    .expectThat(({ events }) => JSON.stringify(events), expect.stringContaining('is now ask, not auto-edit'));
});

it("follows the seat's own mode where nobody chose", () => {
  given(controlled, seatBecomes({ policy: 'auto-edit' }), recovered).expectThat(mode, 'auto-edit');
});

describe('the default for a worktree', () => {
  const seat = { policy: 'ask', worktreePolicy: 'sandboxed', policyModes: ['ask', 'auto-edit', 'sandboxed'] };

  it.each([
    ['worktree', undefined, 'sandboxed'],
    ['shared', undefined, 'ask'],
    ['worktree', { mode: 'sandboxed', chosen: false }, 'sandboxed'],
    ['worktree', { mode: 'ask', chosen: false }, 'ask'],
    ['worktree', { mode: 'auto-edit', chosen: true }, 'auto-edit'],
    ['shared', { mode: 'sandboxed', chosen: false }, 'ask'],
  ])('starts a run with isolation %s, after %j, in %s', (isolation, earlier, expected) =>
    expect(policyOfNewRun(seat, isolation, earlier).mode).toBe(expected),
  );

  it.each([true, false])('gives way to ask on a host that has lost its sandbox (chosen: %s)', (chosen) => {
    const without = { policy: 'ask', policyModes: ['ask', 'auto-edit'] };
    expect(policyOfNewRun(without, 'worktree', { mode: 'sandboxed', chosen }).mode).toBe('ask');
  });
});
