import { Subject } from 'rxjs';
import { Freshness } from '../../libs/servers/freshness.js';

const self = { id: 'self', incarnation: 'now' };
const up = (incarnation: string) => ({ incarnation, standing: 'up' });

function server(members: Record<string, object>) {
  const runner = { reachHead: jest.fn(async () => 9), reach: jest.fn(async () => undefined) };
  const servers = { all: new Map(Object.entries(members)), changes: new Subject() };
  const clock = jest.spyOn(performance, 'now').mockReturnValue(0);
  const freshness = new Freshness(runner, servers, { appended: 7 }, self, { eventStoreUrl: 'esdb://db' });
  const catchUpAt = (ms: number) => (clock.mockReturnValue(ms), freshness.catchUp());
  return { runner, servers, catchUpAt };
}
afterEach(() => jest.restoreAllMocks());

it('a server that found itself alone waits only for its own writes, and only for a moment', async () => {
  const { runner, catchUpAt } = server({ self: up('now'), other: { incarnation: 'old', standing: 'gone' } });
  await catchUpAt(0);
  await catchUpAt(99);
  expect([runner.reachHead.mock.calls, runner.reach.mock.calls]).toEqual([[[]], [[7]]]);
  await catchUpAt(100);
  expect(runner.reachHead).toHaveBeenCalledTimes(2);
});

it.each(['up', 'doubted'])('beside one that is %s, it asks the log every time', async (standing) => {
  const { runner, catchUpAt } = server({ self: up('now'), other: { incarnation: 'its', standing } });
  await catchUpAt(0);
  await catchUpAt(1);
  expect(runner.reachHead).toHaveBeenCalledTimes(2);
});

it('one that was presumed gone refuses, and once back, answers after the others have had to look again', async () => {
  const gone = { incarnation: 'now', standing: 'gone' };
  const { servers, catchUpAt } = server({ self: gone, other: up('its') });
  await expect(catchUpAt(0)).rejects.toMatchObject({ code: 'unavailable' });

  servers.all.set('self', up('now'));
  servers.changes.next({ before: gone, state: up('now') });
  const began = Date.now();
  await catchUpAt(0);
  expect(Date.now() - began).toBeGreaterThan(100);
});
