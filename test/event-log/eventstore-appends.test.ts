import { LogUnavailable, NO_STREAM } from '../../libs/event-log/index.js';
import {
  DENIED,
  INTERNAL,
  NO_LEADER,
  tombstoned,
  UNAVAILABLE,
  WRITE_TIMEOUT,
} from '../support/eventstore/faults.js';
import { faultBench, HASTY, PERSISTENT, until } from './fault-bench.js';
import { collect, eventsWith, idsOf, numbered, range } from './sample-events.js';

const { start, startDouble, connect } = faultBench();

describe('an append to EventStoreDB', () => {
  describe.each([
    ['before it is stored', false],
    ['after it is stored', true],
  ])('that fails %s', (_, stored) => {
    it.each([
      ['silence', 'silence' as const, HASTY],
      ['the end of its call', 'clean-end' as const, {}],
      ['a failure of its call', INTERNAL, {}],
      ['a write timeout', WRITE_TIMEOUT, {}],
      ['an unready server', UNAVAILABLE, {}],
      ['an election', NO_LEADER, {}],
    ])('with %s is repeated unchanged, and stored once', async (_, ending, options) => {
      const { double, log } = await start(options);
      const events = numbered(2);
      double.faults.inject('append', { ending, stored });
      const position = await log.append('blob-sample', NO_STREAM, events);
      expect(idsOf(double.store.eventsOf('blob-sample'))).toEqual(idsOf(events));
      expect(position).toBe(double.store.eventsOf('blob-sample')[1]!.position);
      expect(double.appends.length).toBeGreaterThan(1);
      expect(double.appends.at(-1)).toEqual(double.appends[0]);
    });
  });

  it('gives up after its attempts, and can be repeated later', async () => {
    const { double, log } = await start();
    const events = numbered(1);
    double.faults.inject('append', { ending: WRITE_TIMEOUT, stored: true }, 3);
    await expect(log.append('blob-sample', NO_STREAM, events)).rejects.toThrow(LogUnavailable);
    expect(double.appends).toHaveLength(3);
    await log.append('blob-sample', NO_STREAM, events);
    expect(double.store.eventsOf('blob-sample')).toHaveLength(1);
  });

  it('gives up on a server that stays silent', async () => {
    const { double, log } = await start({ answerMs: 100 });
    double.hung.add(0);
    await expect(log.append('blob-sample', NO_STREAM, numbered(1))).rejects.toThrow(LogUnavailable);
  });

  it('is not failed by the failure of another client in the process', async () => {
    const [healthy, broken] = [await start({ attempts: 1 }), await start({ attempts: 1 })];
    broken.double.faults.inject('append', { ending: INTERNAL });
    const refused = expect(broken.log.append('blob-sample', NO_STREAM, numbered(1))).rejects.toThrow(
      LogUnavailable,
    );
    await Promise.all(range(20).map((n) => healthy.log.append(`blob-${n}`, NO_STREAM, numbered(1))));
    await refused;
    expect(healthy.double.appends).toHaveLength(20);
  });

  it('is unavailable while the server is down, and goes through once it is back', async () => {
    const { double, log } = await start();
    const persistent = await connect(double.url, PERSISTENT);
    double.stopMember(0);
    const waiting = persistent.append('blob-sample', NO_STREAM, numbered(1));
    const refused = await Promise.allSettled(
      range(10).map((n) => log.append(`blob-${n}`, NO_STREAM, numbered(1))),
    );
    expect(refused).toEqual(Array(10).fill({ status: 'rejected', reason: expect.any(LogUnavailable) }));
    await double.startMember(0);
    await waiting;
    expect(double.store.eventsOf('blob-sample')).toHaveLength(1);
  });

  it('is refused for a stream that no follower would be given', async () => {
    const { log } = await start();
    await expect(log.append('orders-1', NO_STREAM, numbered(1))).rejects.toThrow('no known category');
  });

  it.each([
    [DENIED, 'unavailable', /denied access/],
    [tombstoned('blob-sample'), 'refused', /sample was deleted/],
  ])('is not repeated when that cannot help (%#)', async (ending, code, message) => {
    const { double, log } = await start();
    double.faults.inject('append', { ending });
    await expect(log.append('blob-sample', NO_STREAM, numbered(1))).rejects.toMatchObject({
      code,
      message: expect.stringMatching(message),
    });
    expect(double.appends).toHaveLength(1);
  });

  it("names the server's size limit if that is lower than ours", async () => {
    const { double, log } = await start();
    double.store.maxAppendBytes = 1000;
    await expect(
      log.append('blob-sample', NO_STREAM, eventsWith({ text: 'x'.repeat(1000) })),
    ).rejects.toThrow('no write over 1000 bytes');
  });

  it('stops retrying at close', async () => {
    const { double, log } = await start({ retryMs: 600_000 });
    double.faults.inject('append', { ending: UNAVAILABLE });
    const refused = expect(log.append('blob-sample', NO_STREAM, numbered(1))).rejects.toThrow('closed');
    await until(() => double.appends.length === 1);
    await log.close();
    await refused;
  });
});

describe('a change of leader', () => {
  it.each([
    ['steps down', () => {}, {}],
    ['stops', (double) => double.stopMember(0), PERSISTENT],
    ['hangs', (double) => double.hung.add(0), HASTY],
  ])('that %s moves appends and followers to the new one', async (_, depose, options) => {
    const { double, log } = await start(options, 3);
    const follower = log.follow(await log.head(), new AbortController().signal);
    const events = numbered(2);
    await log.append('blob-sample', NO_STREAM, events.slice(0, 1));
    expect(idsOf((await follower.next()).value)).toEqual([events[0]!.id]);
    double.elect(1);
    depose(double);
    await log.append('blob-sample', 0, events.slice(1));
    expect(idsOf((await follower.next()).value)).toEqual([events[1]!.id]);
  });

  it('never lets head or read answer from a follower that lags', async () => {
    const double = await startDouble(2);
    const [forHead, forRead] = [await connect(double.urlOf(0)), await connect(double.urlOf(0))];
    double.elect(1);
    const position = await (await connect(double.urlOf(1))).append('blob-sample', NO_STREAM, numbered(1));
    expect(await forHead.head()).toBe(position);
    expect(await collect(forRead.read('blob-sample'))).toHaveLength(1);
  });
});
