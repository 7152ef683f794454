import { randomUUID } from 'node:crypto';
import { BEFORE_FIRST_EVENT, LogUnavailable, NO_STREAM } from '../../libs/event-log/index.js';
import { DENIED, INTERNAL, UNAVAILABLE } from '../support/eventstore/faults.js';
import type { Store } from '../support/eventstore/store.js';
import { faultBench, HASTY, PERSISTENT, until } from './fault-bench.js';
import { collect, eventsWith, followThrough, idsOf, numbered, range } from './sample-events.js';

const { start } = faultBench();

const CUTS = [
  ['an error', UNAVAILABLE, {}],
  ['a clean end', 'clean-end' as const, {}],
] as const;

function writeForeign(store: Store, stream: string, metadata: string, count = 1) {
  const events = range(count).map(() => ({
    id: randomUUID(),
    type: 'order-placed',
    contentType: 'application/octet-stream',
    data: Buffer.from([0xff]),
    metadata: Buffer.from(metadata),
  }));
  store.append({ stream, expected: 'any', events });
}

describe('a read of EventStoreDB', () => {
  it.each([...CUTS, ['silence', 'silence', HASTY] as const])(
    'is whole though cut off by %s',
    async (_, ending, options) => {
      const { double, log } = await start(options);
      const events = numbered(10);
      await log.append('sample', NO_STREAM, events);
      double.faults.inject('read', { ending, afterEvents: 3 }, 2);
      expect(idsOf(await collect(log.read('sample')))).toEqual(idsOf(events));
      double.faults.inject('read', { ending, afterEvents: 3 }, 2);
      expect(idsOf(await collect(log.read('sample', { backwards: true })))).toEqual(idsOf(events).reverse());
    },
  );

  it('throws, and cancels its calls, if the server keeps falling silent', async () => {
    const { double, log } = await start({ answerMs: 100 });
    writeForeign(double.store, 'sample', JSON.stringify(numbered(1)[0]!.metadata), 5);
    double.faults.inject('read', { ending: 'silence', afterEvents: 2 }, Infinity);
    await expect(collect(log.read('sample'))).rejects.toThrow(LogUnavailable);
    await expect(log.head()).rejects.toThrow(LogUnavailable);
    await until(() => double.openCalls.size === 0);
  });

  it('reports an early failure to its reader, however late that starts', async () => {
    const { double, log } = await start();
    double.faults.inject('read', { ending: INTERNAL }, Infinity);
    const read = log.read('sample');
    await expect(log.head()).rejects.toThrow(LogUnavailable);
    await expect(collect(read)).rejects.toThrow(LogUnavailable);
  });

  it('holds no call open while its reader is busy', async () => {
    const { double, log } = await start();
    for (const n of range(6)) await log.append('sample', n - 1, eventsWith({ text: 'x'.repeat(600_000) }));
    const read = log.read('sample');
    await read.next();
    await until(() => double.openCalls.size === 0);
    expect(await collect(read)).toHaveLength(5);
  });

  it("names an event in Decklog's stream that another program wrote", async () => {
    const { double, log } = await start();
    await log.append('sample', NO_STREAM, numbered(1));
    writeForeign(double.store, 'sample', '{}');
    await expect(collect(log.read('sample'))).rejects.toThrow('Revision 1 of stream sample was not written');
  });
});

describe('following EventStoreDB', () => {
  it.each(CUTS)('loses and repeats nothing when cut off by %s, again and again', async (_, ending) => {
    const { double, log } = await start();
    const events = numbered(100);
    const head = await log.append('sample', NO_STREAM, events);
    double.faults.inject('subscribe', { ending, afterEvents: 35 }, Infinity);
    expect(idsOf(await followThrough(log, BEFORE_FIRST_EVENT, head))).toEqual(idsOf(events));
  });

  it('resumes after the last event it gave, not at a checkpoint that overtook it', async () => {
    const { double, log } = await start();
    const events = numbered(700);
    await log.append('sample', NO_STREAM, events);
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
    const head = await log.append('sample', NO_STREAM, numbered(1));
    double.faults.inject('subscribe', { ending: 'silence' });
    expect(await followThrough(log, BEFORE_FIRST_EVENT, head)).toHaveLength(1);
  });

  it('outlasts a restart of the server', async () => {
    const { double, log } = await start(PERSISTENT);
    const next = log.follow(BEFORE_FIRST_EVENT, new AbortController().signal).next();
    await until(() => double.openCalls.size > 0);
    double.stopMember(0);
    writeForeign(double.store, 'sample', JSON.stringify(numbered(1)[0]!.metadata));
    await double.startMember(0);
    expect((await next).value).toMatchObject([{ stream: 'sample', revision: 0 }]);
  });

  it('ends its call on the server when the loop is left or the signal aborts', async () => {
    const { double, log } = await start();
    const head = await log.append('sample', NO_STREAM, numbered(1));
    await followThrough(log, BEFORE_FIRST_EVENT, head);
    await until(() => double.openCalls.size === 0);
    const stop = new AbortController();
    await log.follow(BEFORE_FIRST_EVENT, stop.signal).next();
    expect(double.openCalls.size).toBe(1);
    stop.abort();
    await until(() => double.openCalls.size === 0);
  });

  it('throws when waiting cannot help: an unknown position, or no access', async () => {
    const { double, log } = await start();
    const { signal } = new AbortController();
    await expect(collect(log.follow(12_345, signal))).rejects.toMatchObject({
      suggestion: expect.stringContaining('decklog rebuild'),
    });
    double.faults.inject('subscribe', { ending: DENIED });
    await expect(collect(log.follow(BEFORE_FIRST_EVENT, signal))).rejects.toThrow('denied access');
  });

  it('agrees with head in skipping system events and those of other programs', async () => {
    const { double, log } = await start();
    expect(await log.head()).toBe(BEFORE_FIRST_EVENT);
    writeForeign(double.store, 'orders', '');
    expect(await log.head()).toBe(BEFORE_FIRST_EVENT);
    const events = numbered(1);
    const position = await log.append('sample', NO_STREAM, events);
    for (const metadata of ['not json', 'null', '{"format":1}'])
      writeForeign(double.store, 'orders', metadata, 100);
    writeForeign(double.store, '$copies', JSON.stringify(events[0]!.metadata));
    expect(await log.head()).toBe(position);
    writeForeign(double.store, 'orders', '');
    expect(await log.head()).toBe(position);
    events.push(...numbered(1));
    await log.append('sample', 0, events.slice(1));
    expect(idsOf(await followThrough(log, BEFORE_FIRST_EVENT, await log.head()))).toEqual(idsOf(events));
  });
});
