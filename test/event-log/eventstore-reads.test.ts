import { BEFORE_FIRST_EVENT, LogUnavailable, NO_STREAM } from '../../libs/event-log/index.js';
import { DENIED, INTERNAL, UNAVAILABLE } from '../support/eventstore/faults.js';
import { faultBench, HASTY, PERSISTENT, until, writeForeign } from './fault-bench.js';
import { collect, eventsWith, followThrough, idsOf, numbered, range } from './sample-events.js';

const { start, connect } = faultBench();

const CUTS = [
  ['an error', UNAVAILABLE, {}],
  ['a clean end', 'clean-end' as const, {}],
] as const;

describe('a read of EventStoreDB', () => {
  it.each([...CUTS, ['silence', 'silence', HASTY] as const])(
    'is whole though cut off by %s',
    async (_, ending, options) => {
      const { double, log } = await start(options);
      const events = numbered(10);
      await log.append('blob-sample', NO_STREAM, events);
      double.faults.inject('read', { ending, afterEvents: 3 }, 2);
      expect(idsOf(await collect(log.read('blob-sample')))).toEqual(idsOf(events));
      double.faults.inject('read', { ending, afterEvents: 3 }, 2);
      expect(idsOf(await collect(log.read('blob-sample', { backwards: true })))).toEqual(
        idsOf(events).reverse(),
      );
    },
  );

  it('throws, and cancels its calls, if the server keeps falling silent', async () => {
    const { double, log } = await start({ answerMs: 100 });
    await writeForeign(double.url, 'blob-sample', JSON.stringify(numbered(1)[0]!.metadata), 5);
    double.faults.inject('read', { ending: 'silence', afterEvents: 2 }, Infinity);
    await expect(collect(log.read('blob-sample'))).rejects.toThrow(LogUnavailable);
    await expect(log.head()).rejects.toThrow(LogUnavailable);
    await until(() => double.openCalls.size === 0);
  });

  it('reports an early failure to its reader, however late that starts', async () => {
    const { double, log } = await start();
    double.faults.inject('read', { ending: INTERNAL }, Infinity);
    const read = log.read('blob-sample');
    await expect(log.head()).rejects.toThrow(LogUnavailable);
    await expect(collect(read)).rejects.toThrow(LogUnavailable);
  });

  it('holds no call open while its reader is busy', async () => {
    const { double, log } = await start();
    for (const n of range(6))
      await log.append('blob-sample', n - 1, eventsWith({ text: 'x'.repeat(600_000) }));
    const read = log.read('blob-sample');
    await read.next();
    await until(() => double.openCalls.size === 0);
    expect(await collect(read)).toHaveLength(5);
  });

  it("names an event in Decklog's stream that another program wrote", async () => {
    const { double, log } = await start();
    await log.append('blob-sample', NO_STREAM, numbered(1));
    await writeForeign(double.url, 'blob-sample', '{}');
    await expect(collect(log.read('blob-sample'))).rejects.toThrow(
      'Revision 1 of stream blob-sample was not written',
    );
  });
});

describe('following EventStoreDB', () => {
  it.each(CUTS)('loses and repeats nothing when cut off by %s, again and again', async (_, ending) => {
    const { double, log } = await start();
    const events = numbered(100);
    const head = await log.append('blob-sample', NO_STREAM, events);
    double.faults.inject('subscribe', { ending, afterEvents: 35 }, Infinity);
    expect(idsOf(await followThrough(log, BEFORE_FIRST_EVENT, head))).toEqual(idsOf(events));
  });

  it('resumes after the last event it gave, not at a checkpoint that overtook it', async () => {
    const { double, log } = await start();
    const events = numbered(700);
    await log.append('blob-sample', NO_STREAM, events);
    const followed = [];
    for await (const batch of log.follow(BEFORE_FIRST_EVENT, new AbortController().signal)) {
      if (followed.length === 0) {
        // A failed request interrupts the subscription, and what it had buffered is dropped.
        double.faults.inject('read', { ending: INTERNAL });
        await log.head();
      }
      if (followed.push(...batch) >= events.length) break;
    }
    expect(idsOf(followed)).toEqual(idsOf(events));
  });

  it('subscribes again if the server never confirms', async () => {
    const { double, log } = await start(HASTY);
    const head = await log.append('blob-sample', NO_STREAM, numbered(1));
    double.faults.inject('subscribe', { ending: 'silence' });
    expect(await followThrough(log, BEFORE_FIRST_EVENT, head)).toHaveLength(1);
  });

  it('outlasts a restart of the server', async () => {
    const { double, log } = await start(PERSISTENT);
    const next = log.follow(BEFORE_FIRST_EVENT, new AbortController().signal).next();
    await until(() => double.openCalls.size > 0);
    double.stopMember(0);
    await double.startMember(0);
    await (await connect(double.url, PERSISTENT)).append('blob-sample', NO_STREAM, numbered(1));
    expect((await next).value).toMatchObject([{ stream: 'blob-sample', revision: 0 }]);
  });

  it('ends its call on the server when the loop is left or the signal aborts', async () => {
    const { double, log } = await start();
    const head = await log.append('blob-sample', NO_STREAM, numbered(1));
    await followThrough(log, BEFORE_FIRST_EVENT, head);
    await until(() => double.openCalls.size === 0);
    const stop = new AbortController();
    await log.follow(BEFORE_FIRST_EVENT, stop.signal).next();
    expect(double.openCalls.size).toBe(1);
    stop.abort();
    await until(() => double.openCalls.size === 0);
  });

  it('throws when waiting cannot help', async () => {
    const { double, log } = await start();
    const { signal } = new AbortController();
    double.faults.inject('subscribe', { ending: DENIED });
    await expect(collect(log.follow(BEFORE_FIRST_EVENT, signal))).rejects.toThrow('denied access');
  });

  it('agrees with head in skipping system events and those of other programs', async () => {
    const { double, log } = await start();
    expect(await log.head()).toBe(BEFORE_FIRST_EVENT);
    await writeForeign(double.url, 'orders', '');
    expect(await log.head()).toBe(BEFORE_FIRST_EVENT);
    const events = numbered(1);
    const position = await log.append('blob-sample', NO_STREAM, events);
    for (const metadata of ['not json', 'null', '{"format":1}'])
      await writeForeign(double.url, 'task-of-another-program', metadata, 100);
    await writeForeign(double.url, '$copies', JSON.stringify(events[0]!.metadata));
    expect(await log.head()).toBe(position);
    await writeForeign(double.url, 'orders', '');
    expect(await log.head()).toBe(position);
    events.push(...numbered(1));
    await log.append('blob-sample', 0, events.slice(1));
    expect(idsOf(await followThrough(log, BEFORE_FIRST_EVENT, await log.head()))).toEqual(idsOf(events));
  });

  it("finds the head amid another program's events in two calls at most", async () => {
    const { double, log } = await start();
    const own = await log.append('blob-sample', NO_STREAM, numbered(1));
    const next = log.follow(own, new AbortController().signal).next();
    await until(() => double.openCalls.size > 0);
    const other = await connect(double.url);
    await writeForeign(double.url, 'orders', '', 1000);
    for (const one of [log, other]) expect(await one.head()).toBe(own);

    const requests = jest.spyOn(double.faults, 'take');
    await writeForeign(double.url, 'orders', '', 1000);
    const later = await other.append('blob-sample', 0, numbered(1));
    await writeForeign(double.url, 'orders', '', 1000);
    requests.mockClear();
    expect(await log.head()).toBe(later);
    expect(requests.mock.calls.filter(([kind]) => kind === 'read').length).toBeLessThanOrEqual(2);
    expect((await next).value).toMatchObject([{ position: later }]);
  });

  it("reconnects though it may not read the stream of another program's newest event", async () => {
    const { double, log } = await start();
    const own = await log.append('blob-sample', NO_STREAM, numbered(1));
    await writeForeign(double.url, 'orders', '');
    await log.head();
    const take = double.store.eventsOf.bind(double.store);
    double.faults.inject('read', { ending: INTERNAL });
    jest.spyOn(double.store, 'eventsOf').mockImplementation((stream) => {
      if (stream === 'blob-sample') double.faults.inject('read', { ending: DENIED });
      return take(stream);
    });
    expect(await log.head()).toBe(own);
  });

  it('waits for a new leader that has yet to index the last write', async () => {
    const { double, log } = await start();
    const own = await log.append('blob-sample', NO_STREAM, numbered(1));
    double.faults.inject('read', { ending: INTERNAL });
    jest.spyOn(double.store, 'eventsOf').mockReturnValueOnce([]);
    expect(await log.head()).toBe(own);
  });

  it('keeps installations in different namespaces apart', async () => {
    const { double, log } = await start();
    const named = await connect(`${double.url}&namespace=team_a`);
    const [plain, apart] = [numbered(1), numbered(1)];
    const first = await log.append('blob-sample', NO_STREAM, plain);
    const second = await named.append('blob-sample', NO_STREAM, apart);
    expect([await log.head(), await named.head()]).toEqual([first, second]);
    expect(await followThrough(named, BEFORE_FIRST_EVENT, second)).toMatchObject([
      { stream: 'blob-sample', id: apart[0]!.id },
    ]);
    expect(idsOf(await collect(log.read('blob-sample')))).toEqual(idsOf(plain));
  });
});
