import { join } from 'node:path';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { until } from '../support/until.js';
import { SqliteEventLog } from '../../libs/event-log/sqlite/sqlite-event-log.js';
import {
  CommandLoop,
  openReadModels,
  PROJECTIONS,
  Projector,
  systemMetadata,
} from '../../libs/event-sourcing/index.js';
import { conversationStreams } from '../../libs/conversations/domain/decider.js';
import { beginImport } from '../../libs/conversations/domain/lifecycle/imports.js';
import { ChatFeed } from '../../libs/conversations/projections/chat-feed.js';
import { Conversations } from '../../libs/conversations/projections/conversations.js';
import { EMPTY_FEED, feedAfter } from '../../libs/conversations/projections/feed/feed.js';

const id = '00000000-0000-4000-8000-000000000000';
const source = { harness: 'pi', session: 'session', title: 'Title', startedAt: '2030-01-01T00:00:00.000Z' };
const classes = new Map([Conversations, ChatFeed].map((Model) => [Model, PROJECTIONS.get(Model)]));
const said = (text, block = 0, kind = 'text') => ({
  type: 'text-streamed',
  message: 'answer',
  block,
  kind,
  text,
});
const printed = (text, mode) => ({
  type: 'tool-output-streamed',
  message: 'result',
  call: 'call',
  text,
  mode,
});

let folder, log, loop, projector, feed, announced, published;

async function start(file = 'read-models.db') {
  const database = await openReadModels(join(folder, file), log);
  projector = new Projector(log, database, { error() {}, info() {} }, classes);
  await projector.start();
  projector
    .get(ChatFeed)
    .changes.subscribe(({ events }) => published.push(...events.map(({ json }) => json)));
}

const stop = () => projector.stop().then(() => projector.database.close());

/** Notes what the pure feed announces for the decision, which is what every reader must be given. */
async function store(decide) {
  let at;
  const step = await loop.execute(id, systemMetadata('server'), (_, context) => {
    at = context.at;
    return typeof decide === 'function' ? decide(context) : decide;
  });
  const written = feedAfter(feed, step, at);
  feed = written.feed;
  announced.push(...written.announced.map(({ event }) => JSON.stringify(event)));
}

async function expectAllAsAnnounced() {
  await projector.reachHead();
  const chatFeed = projector.get(ChatFeed);
  expect(chatFeed.of(id)).toEqual(feed);
  expect(published).toEqual(announced);
  for (let sequence = 0; sequence <= announced.length; sequence += 1) {
    const later = chatFeed.events.after(id, sequence).map(({ json }) => json);
    const earlier = [...chatFeed.events.before(id, sequence + 1)]
      .reverse()
      .map((event) => JSON.stringify(event));
    expect([earlier, later]).toEqual([announced.slice(0, sequence), announced.slice(sequence)]);
  }
}

const rows = () => projector.database.prepare('SELECT * FROM conversation_events').all();

beforeEach(async () => {
  folder = mkdtempSync(join(tmpdir(), 'decklog-feed-'));
  log = new SqliteEventLog(join(folder, 'log.db'));
  loop = new CommandLoop(log, conversationStreams, { latest: () => undefined });
  [feed, announced, published] = [EMPTY_FEED, [], []];
  await start();
  await store((context) => beginImport({ id, creator: 'owner', source, parent: null }, context));
  await store([
    { type: 'message-started', message: 'answer', role: 'assistant' },
    { type: 'tool-started', message: 'result', call: 'call', name: 'bash' },
    said('Hm.', 1, 'thinking'),
  ]);
});

afterEach(async () => {
  await stop();
  await log.close();
  rmSync(folder, { recursive: true });
});

it('gives each delta as it was announced, before and after its run has a row', async () => {
  await store([said('Well.', 1, 'thinking')]);
  await store([said('"é😀\ud83d\0', 70), printed('one', 'append')]);
  await store([printed('two', 'replace')]);
  await expectAllAsAnnounced();
  expect(rows()).toHaveLength(3);

  await store([{ type: 'tool-ended', message: 'result', call: 'call', outcome: 'completed' }]);
  await store([said('Done.')]);
  await expectAllAsAnnounced();
  expect(rows()).toHaveLength(5);
});

it('reads again from the log the deltas that had no row at a restart, and has the rows of a replay', async () => {
  for (let restarts = 0; restarts < 4; restarts += 1) {
    for (let deltas = 0; deltas < 3; deltas += 1) await store([said(`${restarts}.${deltas}`.repeat(1000))]);
    await projector.reachHead();
    await stop();
    await start();
    await expectAllAsAnnounced();
  }
  const kept = rows();
  expect(kept).toHaveLength(5);
  await stop();
  await start('replayed.db');
  expect(rows()).toEqual(kept);
});

it('holds back text that nobody watches, until somebody does or something else comes', async () => {
  const caughtUp = () => until(() => published.length === announced.length);
  await projector.reachHead();
  const canWait = jest.spyOn(projector.get(ChatFeed), 'canWait');
  await store([said('Nobody')]);
  await until(() => canWait.mock.calls.length > 0);
  await store([said(' is there.')]);
  await until(() => canWait.mock.calls.length > 1);
  expect(published).toEqual(announced.slice(0, -2));

  await store([{ type: 'tool-ended', message: 'result', call: 'call', outcome: 'completed' }]);
  await caughtUp();
  projector.get(ChatFeed).changesOf(id).subscribe();
  await store([said('Now they are.')]);
  await caughtUp();
});

it('shows nothing of a transaction that failed, and repeats nothing when it is tried again', async () => {
  await store([said('Kept.')]);
  await projector.reachHead();
  const shown = [...announced];
  await projector.stop();
  await store([said('x'.repeat(20_000))]);
  await store([said('Later.')]);
  const refusal =
    "CREATE TRIGGER refusal BEFORE INSERT ON checkpoint BEGIN SELECT RAISE(ABORT, 'No room.'); END";
  projector.database.exec(refusal);
  projector.resume();
  await expect(projector.reachHead()).rejects.toThrow('No room.');
  expect(
    projector
      .get(ChatFeed)
      .events.after(id, 0)
      .map(({ json }) => json),
  ).toEqual(shown);

  await projector.stop();
  projector.database.exec('DROP TRIGGER refusal');
  projector.resume();
  await expectAllAsAnnounced();
});
