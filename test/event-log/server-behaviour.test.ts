// What the adapter relies on in EventStoreDB. The double must do the same as a real server, wherever one is to be had.
import { randomUUID } from 'node:crypto';
import { on } from 'node:events';
import {
  EventStoreDBClient,
  MaxAppendSizeExceededError,
  NotLeaderError,
  StreamDeletedError,
  WrongExpectedVersionError,
} from '@eventstore/db-client';
import { Link } from '../../libs/event-log/eventstore/link.js';
import {
  appendTo,
  readNewest,
  readStream,
  recordedIn,
  scan,
  SCAVENGE,
  subscribeTo,
  TOMBSTONE,
  type Recorded,
} from '../../libs/event-log/eventstore/messages.js';
import { parseServerUrl } from '../../libs/event-log/eventstore/server-url.js';
import { NO_STREAM } from '../../libs/event-log/index.js';
import {
  mayHaveRealServer,
  nodesOf,
  startDouble,
  startEventStore,
  type TestEventStore,
} from '../support/eventstore.js';
import { until } from '../support/until.js';
import { eventsWith, idsOf, numbered } from './sample-events.js';

const ANSWER_MS = 60_000;
const servers = [
  ['the double', () => startDouble(3), true] as const,
  ...(mayHaveRealServer()
    ? [
        [
          'a real server',
          startEventStore,
          nodesOf(process.env.DECKLOG_TEST_EVENTSTORE_URL).length > 1,
        ] as const,
      ]
    : []),
];

describe.each(servers)('%s', (_, start, isCluster) => {
  let store: TestEventStore, link: Link, prefix: string, stream: string;

  beforeAll(async () => void (store = await start()));
  beforeEach(async () => {
    link = await Link.open(parseServerUrl(store.url), undefined);
    prefix = `${randomUUID()}.`;
    stream = `${prefix}one`;
  });
  afterEach(() => link.drop());
  afterAll(() => store.stop());

  const append = (expected: number, events = numbered(1), name = stream) =>
    link.append(appendTo(name, expected, events), ANSWER_MS);
  const appendElsewhere = (count = 1) => append(NO_STREAM, numbered(count), `orders-${randomUUID()}`);
  async function read(request: object) {
    const events: Recorded[] = [];
    await link.read(request, ANSWER_MS, (event) => (events.push(event), 'more'));
    return events;
  }
  const revisions = async (request: object) => (await read(request)).map(({ revision }) => revision);
  /** Gives each call's next message, but for those that say it has caught up. */
  function subscribe(after: number) {
    const messages = on(link.call(subscribeTo([prefix], after)), 'data');
    return async function next(isWanted: (message: { checkpoint?: number }) => boolean = () => true) {
      for (;;) {
        const [response] = (await messages.next()).value;
        const checkpoint = response.checkpoint?.commit.toNumber();
        const message = {
          isConfirmation: Boolean(response.confirmation),
          checkpoint,
          event: recordedIn(response),
        };
        const isCaughtUp = !message.isConfirmation && checkpoint === undefined && !message.event;
        if (!isCaughtUp && isWanted(message)) return message;
      }
    };
  }
  const noCheckpoint = ({ checkpoint }: { checkpoint?: number }) => checkpoint === undefined;

  describe('an append', () => {
    it('is answered with the offset that a read gives its last event', async () => {
      const events = numbered(2);
      const offset = await append(NO_STREAM, events);
      expect((await read(readStream(stream, 0, 9))).at(-1)).toMatchObject({
        id: events[1]!.id,
        revision: 1,
        offset,
      });
    });

    it('that repeats the ids at their revisions is answered as before, whatever its payloads', async () => {
      const events = numbered(2);
      const offset = await append(NO_STREAM, events);
      await append(1);
      expect(
        await append(
          NO_STREAM,
          events.map((event) => ({ ...event, data: {} })),
        ),
      ).toBe(offset);
      expect(await revisions(readStream(stream, 0, 9))).toEqual([0, 1, 2]);
    });

    it('at the right revision is stored though its id is', async () => {
      const events = numbered(1);
      await append(NO_STREAM, events);
      await append(0, events);
      expect(await revisions(readStream(stream, 0, 9))).toEqual([0, 1]);
    });

    it('fails alone, and leaves the call open', async () => {
      await append(NO_STREAM);
      await expect(append(NO_STREAM)).rejects.toThrow(WrongExpectedVersionError);
      await expect(append(5)).rejects.toThrow(WrongExpectedVersionError);
      const half = { text: 'x'.repeat(2 ** 19) };
      await expect(append(0, eventsWith(half, half))).rejects.toThrow(MaxAppendSizeExceededError);
      expect(link.dropped.aborted).toBe(false);
      await append(0);
    });
  });

  it('refuses appends to and reads of a stream that was deleted for good', async () => {
    await append(NO_STREAM);
    const client = EventStoreDBClient.connectionString(store.url.replace(/[?&]namespace=\w+/, ''));
    await client.tombstoneStream(stream).finally(() => client.dispose());
    await expect(append(0)).rejects.toThrow(StreamDeletedError);
    await expect(read(readStream(stream, 0, 1))).rejects.toThrow(StreamDeletedError);
  });

  it('keeps a deleted stream in $all until a scavenge, which leaves only its tombstone', async () => {
    await append(NO_STREAM, numbered(2));
    const request = { options: { stream: { name: stream }, any: {} } };
    await link.ask(TOMBSTONE, request, 5000);
    await expect(link.ask(TOMBSTONE, request, 5000)).rejects.toThrow(StreamDeletedError);
    const types = async () => (await read(scan([stream], Infinity))).map(({ type }) => type);
    expect(await types()).toEqual(['$streamDeleted', expect.any(String), expect.any(String)]);
    await link.ask(SCAVENGE, { options: { threads: 1 } }, 5000);
    // A real server can fail a read while it closes or swaps a file.
    const left = await until(() =>
      types().then(
        (found) => found.length < 3 && found,
        () => false,
      ),
    );
    expect(left).toEqual(['$streamDeleted']);
  });

  describe('a read', () => {
    it('of a stream includes its start both ways, and finds nothing beyond the end or in a missing one', async () => {
      expect(await revisions(readStream(stream, 0, 9))).toEqual([]);
      await append(NO_STREAM, numbered(4));
      expect(await revisions(readStream(stream, 1, 2))).toEqual([1, 2]);
      expect(await revisions(readStream(stream, 1, 9, true))).toEqual([1, 0]);
      expect(await revisions(readStream(stream, Infinity, 1, true))).toEqual([3]);
      expect(await revisions(readStream(stream, 4, 1))).toEqual([]);
    });

    it('of the newest event sees every append that was answered', async () => {
      const offset = await appendElsewhere();
      expect((await link.readOne(readNewest(), ANSWER_MS))!.offset).toBeGreaterThanOrEqual(offset);
    });

    it('with a filter includes its start, passes over other streams, and ends at the end', async () => {
      const foreign = await appendElsewhere();
      const first = await append(NO_STREAM);
      await appendElsewhere(300);
      await append(0);
      await appendElsewhere(300);
      expect(await revisions(scan([prefix], foreign))).toEqual([0, 1]);
      expect(await revisions(scan([prefix], first))).toEqual([0, 1]);
      const newestFirst: number[] = [];
      await link.read(scan([prefix], Infinity), ANSWER_MS, ({ revision }) =>
        newestFirst.push(revision) < 2 ? 'more' : 'enough',
      );
      expect(newestFirst).toEqual([1, 0]);
    });

    it('from beyond the end finds nothing', async () => {
      expect(await read(scan([prefix], (await append(NO_STREAM)) + 2 ** 40))).toEqual([]);
    });
  });

  describe('a subscription', () => {
    it('is confirmed, leaves out its start, and goes from history to live events', async () => {
      const events = numbered(3);
      const start = await append(NO_STREAM, events.slice(0, 1));
      await append(0, events.slice(1, 2));
      const next = subscribe(start);
      expect(await next()).toMatchObject({ isConfirmation: true });
      const history = await next(noCheckpoint);
      await append(1, events.slice(2));
      const live = await next(noCheckpoint);
      expect(idsOf([history.event!, live.event!])).toEqual(idsOf(events.slice(1)));
    });

    it('gives checkpoints amid other streams, after its own events, from which a read can go on', async () => {
      const next = subscribe(await appendElsewhere());
      await next();
      const own = await append(NO_STREAM);
      await appendElsewhere(300);
      const first = await next(({ checkpoint }) => (checkpoint ?? Infinity) > own);
      expect(first.event).toMatchObject({ offset: own });
      const { checkpoint } = await next(({ checkpoint }) => checkpoint! > own);
      await append(0);
      expect(await revisions(scan([prefix], checkpoint!))).toEqual([1]);
    });

    it('from beyond the end is accepted, and is given nothing before that offset', async () => {
      const start = await appendElsewhere();
      const [beyond, witness] = [subscribe(start + 2 ** 40), subscribe(start)];
      expect(await beyond()).toMatchObject({ isConfirmation: true });
      await witness();
      await append(NO_STREAM);
      await witness(noCheckpoint);
      await appendElsewhere();
      const pending = beyond();
      link.drop();
      await expect(pending).rejects.toThrow('CANCELLED');
    });
  });

  if (isCluster)
    it('names the leader when a follower is asked to read or append, but lets it be followed from the end', async () => {
      const url = parseServerUrl(store.url);
      const links = await Promise.all(nodesOf(store.url).map((node) => Link.open(url, node)));
      const answers = await Promise.all(
        links.map((one) => one.readOne(readNewest(), ANSWER_MS).catch((error) => error)),
      );
      const leader = nodesOf(store.url)[answers.findIndex((answer) => !(answer instanceof Error))];
      const refusal = answers.find((answer) => answer instanceof NotLeaderError);
      expect(`${refusal.leader.address}:${refusal.leader.port}`).toBe(leader);

      const follower = links[answers.indexOf(refusal)]!;
      const [confirmation] = (await on(follower.call(subscribeTo([prefix], 2 ** 40)), 'data').next()).value;
      expect(confirmation.confirmation).toBeTruthy();
      await expect(follower.append(appendTo(stream, NO_STREAM, numbered(1)), ANSWER_MS)).rejects.toThrow(
        NotLeaderError,
      );
      expect(follower.dropped.aborted).toBe(true);
      for (const one of links) one.drop();
    });
});
