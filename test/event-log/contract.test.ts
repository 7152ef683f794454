import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { BATCH_BYTES, BATCH_EVENTS } from '../../libs/event-log/event-log.js';
import {
  appendSize,
  AppendTooLarge,
  chainFault,
  EMPTY_CHAIN,
  LogUnavailable,
  MAX_APPEND_BYTES,
  NO_STREAM,
  openEventLog,
  RevisionConflict,
  seal,
  type EventLog,
  type ReadOptions,
} from '../../libs/event-log/index.js';
import { startEventStore } from '../support/eventstore.js';
import {
  collect,
  eventsWith,
  followThrough,
  followUntil,
  idsOf,
  numbered,
  PROVENANCE,
  range,
  uniqueStream,
} from './sample-events.js';

async function sqlite() {
  const folder = mkdtempSync(join(tmpdir(), 'decklog-log-'));
  return {
    location: { file: join(folder, 'events.db') },
    stop: async () => rmSync(folder, { recursive: true }),
  };
}

async function eventStore() {
  const { url, stop } = await startEventStore();
  return { location: { eventStoreUrl: url, file: '' }, stop };
}

describe.each([
  ['SQLite', sqlite],
  ['EventStoreDB', eventStore],
])('the event log on %s', (_, start) => {
  let backing: Awaited<ReturnType<typeof start>>;
  let log: EventLog;
  let stream: string;

  beforeAll(async () => {
    backing = await start();
    log = await openEventLog(backing.location);
  });
  beforeEach(() => void (stream = uniqueStream()));
  afterAll(async () => {
    await log.close();
    await backing.stop();
  });

  const revisions = async (options?: ReadOptions) =>
    (await collect(log.read(stream, options))).map(({ revision }) => revision);
  const isOurs = (event: { stream: string }) => event.stream === stream;

  describe('append', () => {
    it('stores events at dense revisions and rising positions, and answers the last position', async () => {
      const events = numbered(3);
      const first = await log.append(stream, NO_STREAM, events.slice(0, 2));
      const second = await log.append(stream, 1, events.slice(2));
      const stored = await collect(log.read(stream));
      expect(stored).toEqual([
        { ...events[0], stream, revision: 0, position: expect.any(Number) },
        { ...events[1], stream, revision: 1, position: first },
        { ...events[2], stream, revision: 2, position: second },
      ]);
      expect(stored[0]!.position).toBeLessThan(first);
      expect(first).toBeLessThan(second);
    });

    it.each([NO_STREAM, 0, 2])('conflicts at revision %i when the stream is at 1', async (expected) => {
      await log.append(stream, NO_STREAM, numbered(2));
      await expect(log.append(stream, expected, numbered(1))).rejects.toThrow(RevisionConflict);
      expect(await revisions()).toEqual([0, 1]);
    });

    it('conflicts when it expects events of a stream that has none', async () => {
      await expect(log.append(stream, 0, numbered(1))).rejects.toThrow(RevisionConflict);
    });

    it('lets one racing writer win, and leaves other streams unharmed', async () => {
      const racers = range(8).map(() => log.append(stream, NO_STREAM, numbered(2)));
      const bystander = log.append(uniqueStream(), NO_STREAM, numbered(1));
      const losers = (await Promise.allSettled(racers)).filter((result) => result.status === 'rejected');
      expect(losers.map(({ reason }) => reason.name)).toEqual(Array(7).fill('RevisionConflict'));
      await expect(bystander).resolves.toEqual(expect.any(Number));
      expect(await revisions()).toEqual([0, 1]);
    });

    it('answers a repeat, or its leading part, with the old position and writes nothing', async () => {
      const events = numbered(2);
      const position = await log.append(stream, NO_STREAM, events);
      await log.append(stream, 1, numbered(1));
      const [first] = await collect(log.read(stream));
      expect(await log.append(stream, NO_STREAM, events)).toBe(position);
      expect(await log.append(stream, NO_STREAM, events.slice(0, 1))).toBe(first!.position);
      expect(await revisions()).toEqual([0, 1, 2]);
    });

    it('conflicts on a repeat that differs in an id or runs past the end', async () => {
      const events = numbered(3);
      await log.append(stream, NO_STREAM, events.slice(0, 2));
      await expect(log.append(stream, NO_STREAM, [events[0]!, events[2]!])).rejects.toThrow(RevisionConflict);
      await expect(log.append(stream, NO_STREAM, events)).rejects.toThrow(RevisionConflict);
      expect(await revisions()).toEqual([0, 1]);
    });

    it('takes an append at the size limit and refuses one byte more', async () => {
      const room = MAX_APPEND_BYTES - appendSize(eventsWith({ text: '' }));
      const ofLength = (length: number) => eventsWith({ text: 'x'.repeat(length) });
      await expect(log.append(stream, NO_STREAM, ofLength(room + 1))).rejects.toThrow(AppendTooLarge);
      await log.append(stream, NO_STREAM, ofLength(room));
      expect(appendSize(await collect(log.read(stream)))).toBe(MAX_APPEND_BYTES);
    });

    it.each([
      ['no events', 'sample', NO_STREAM, 0],
      ['an empty name', '', NO_STREAM, 1],
      ['a system stream', '$settings', NO_STREAM, 1],
      ['a revision that is none', 'sample', -2, 1],
    ])('refuses %s', async (_, name, expected, count) => {
      await expect(log.append(name, expected, numbered(count))).rejects.toMatchObject({
        code: 'invalid_input',
      });
    });
  });

  describe('read', () => {
    it('finds a missing stream empty', async () => {
      expect(await revisions()).toEqual([]);
      expect(await revisions({ backwards: true })).toEqual([]);
    });

    it.each([
      [{ from: 2 }, [2, 3]],
      [{ from: 4 }, []],
      [{ from: 1, limit: 2 }, [1, 2]],
      [{ limit: 0 }, []],
      [{ backwards: true }, [3, 2, 1, 0]],
      [{ backwards: true, limit: 1 }, [3]],
      [{ backwards: true, from: 1 }, [1, 0]],
      [{ backwards: true, from: 9, limit: 2 }, [3, 2]],
      [{ backwards: true, from: -1 }, []],
      [{ from: -1, limit: 1 }, [0]],
    ])('with %j gives %j', async (options, expected) => {
      await log.append(stream, NO_STREAM, numbered(4));
      expect(await revisions(options)).toEqual(expected);
    });

    it('crosses batches in both directions', async () => {
      const count = 2 * BATCH_EVENTS + 1;
      await log.append(stream, NO_STREAM, numbered(count));
      expect(await revisions()).toEqual(range(count));
      expect(await revisions({ backwards: true })).toEqual(range(count).reverse());
      expect(await revisions({ limit: BATCH_EVENTS + 1 })).toEqual(range(BATCH_EVENTS + 1));
    });

    it('lets its reader append in the middle', async () => {
      await log.append(stream, NO_STREAM, numbered(2));
      for await (const { revision } of log.read(stream, { limit: 2 }))
        await log.append(stream, revision + 1, numbered(1));
      expect(await revisions()).toEqual(range(4));
    });

    it('gives data as a JSON round trip does, with its chain intact', async () => {
      const data = {
        text: 'a\0\u2028😀\ud800"',
        gone: undefined,
        when: new Date(0),
        list: [undefined, -0, 1e21],
      };
      const { events } = seal(stream, EMPTY_CHAIN, [{ type: 'noted', schemaVersion: 1, data }], PROVENANCE);
      await log.append(stream, NO_STREAM, events);
      const [stored] = await collect(log.read(stream));
      expect(stored!.data).toStrictEqual(JSON.parse(JSON.stringify(data)));
      expect(chainFault(EMPTY_CHAIN, stored!)).toBeUndefined();
    });
  });

  describe('follow', () => {
    it('gives history and then live events, each once and in order', async () => {
      const events = numbered(40);
      const after = await log.append(stream, NO_STREAM, events.slice(0, 1));
      await log.append(stream, 0, events.slice(1, 20));
      const followed = followUntil(log, after, ({ id }) => id === events[39]!.id);
      for (let next = 20; next < 40; next++) await log.append(stream, next - 1, [events[next]!]);
      expect((await followed).flat().filter(isOurs)).toEqual(await collect(log.read(stream, { from: 1 })));
    });

    it('reaches exactly the position that head gives', async () => {
      const before = await log.head();
      const position = await log.append(stream, NO_STREAM, numbered(1));
      const head = await log.head();
      expect(head).toBeGreaterThanOrEqual(position);
      expect((await followThrough(log, before, head)).map((event) => event.position)).toContain(head);
    });

    it('bounds its batches by count and by bytes', async () => {
      const before = await log.head();
      let last = await log.append(stream, NO_STREAM, numbered(600));
      for (const n of range(5))
        last = await log.append(stream, 599 + n, eventsWith({ text: 'é'.repeat(400_000) }));
      const batches = await followUntil(log, before, ({ position }) => position === last);
      expect(
        batches
          .flat()
          .filter(isOurs)
          .map(({ revision }) => revision),
      ).toEqual(range(605));
      expect(Math.max(...batches.map((batch) => batch.length))).toBeLessThanOrEqual(BATCH_EVENTS);
      expect(Math.max(...batches.map(appendSize))).toBeLessThan(BATCH_BYTES + MAX_APPEND_BYTES);
      expect(await revisions({ from: 600 })).toEqual([600, 601, 602, 603, 604]);
    });

    it('ends without an error when aborted, before it starts or while it waits', async () => {
      const before = await log.head();
      await log.append(stream, NO_STREAM, numbered(1));
      expect(await collect(log.follow(before, AbortSignal.abort()))).toEqual([]);
      const stop = new AbortController();
      for await (const batch of log.follow(before, stop.signal))
        if (batch.some(isOurs)) setImmediate(() => stop.abort());
      expect(stop.signal.aborted).toBe(true);
    });

    it('sees what another connection writes', async () => {
      const other = await openEventLog(backing.location);
      const events = numbered(1);
      const followed = followUntil(log, await log.head(), isOurs);
      await other.append(stream, NO_STREAM, events);
      await other.close();
      expect(idsOf((await followed).flat().filter(isOurs))).toEqual(idsOf(events));
    });
  });

  it('at close finishes appends under way, ends followers and refuses what comes later', async () => {
    const other = await openEventLog(backing.location);
    const follower = collect(other.follow(await other.head(), new AbortController().signal));
    const events = numbered(1);
    const append = other.append(stream, NO_STREAM, events);
    await other.close();
    await follower;
    expect(await log.append(stream, NO_STREAM, events)).toBe(await append);
    await expect(other.append(stream, 0, numbered(1))).rejects.toThrow(LogUnavailable);
    await expect(other.head()).rejects.toThrow(LogUnavailable);
    await expect(collect(other.read(stream))).rejects.toThrow(LogUnavailable);
    await other.close();
  });
});
