import Database from 'better-sqlite3';
import { sha256 } from '../../../contracts/digest.js';
import { splitIntoParts } from '../../../contracts/index.js';
import { applyEvents, Sql } from '../../../event-sourcing/index.js';
import { conversationStreams } from '../../domain/decider.js';
import { beginImport, importBatch, replaceEpoch } from '../../domain/lifecycle/imports.js';
import { entryOf } from '../feed/feed-writer.js';
import { EMPTY_FEED, feedAfter } from '../feed/feed.js';
import { EventTable } from './event-table.js';

const id = '00000000-0000-4000-8000-000000000000';
const at = '2030-01-01T00:00:00.000Z';
const source = { harness: 'pi', session: 'session', title: 'Title', startedAt: at };

function message(place, branch, text) {
  const parts = splitIntoParts([{ type: 'text', text }]);
  const createdAt = new Date(place * 1000).toISOString();
  const heading = { place, after: place - 1, branch, role: 'user', nativeEntry: `row-${place}`, createdAt };
  return parts.map((content, part) => ({ ...heading, part, lastPart: part === parts.length - 1, content }));
}

function imports(...messages) {
  return (conversation) => {
    const { epoch, entries: from, read } = conversation.imported;
    return importBatch(
      conversation,
      { epoch, from, entries: messages.flat(), read, branch: 'main', title: '' },
      [],
    );
  };
}

function projected(...decisions) {
  const events = new EventTable(new Sql(new Database(':memory:').exec(EventTable.SQL)), () => undefined);
  const begin = () => beginImport({ id, creator: 'owner', source, parent: null }, { id, at });
  const announced = [];
  let [state, feed] = [null, EMPTY_FEED];
  [begin, ...decisions].forEach((decide, revision) => {
    const step = applyEvents(conversationStreams, state, decide(state), at);
    const written = feedAfter(feed, step, at);
    events.write(written, step.state, step.events, { revision, hash: sha256(`${revision}`) });
    announced.push(...written.announced);
    [state, feed] = [step.state, written.feed];
  });
  return { events, announced };
}

it('reads back each imported entry as it was announced, in every epoch and branch', () => {
  const { events, announced } = projected(
    imports(message(1, 'main', 'first')),
    (conversation) => replaceEpoch(conversation, 1),
    imports(message(1, 'main', '"é😀\ud83d\0'), message(2, 'branch-1', 'x'.repeat(70_000))),
    imports(),
    imports(message(3, 'branch-1', '')),
  );
  const sent = announced.map(({ event }) => event);
  expect(sent).toHaveLength(5);
  expect(events.after(id, 0).map(({ json }) => json)).toEqual(sent.map((event) => JSON.stringify(event)));
  expect([...events.before(id, 6)].reverse()).toEqual(sent);
  const { entries } = events.entriesThrough(id, [{ branch: 'branch-1', after: 0, through: 5 }], 5, 10);
  expect(entries).toEqual(announced.slice(2).map(({ event, links }) => entryOf(event, links)));
});

it('bounds a read by what it gives, which is more than the rows hold', () => {
  const messages = Array.from({ length: 100 }, (_, index) => message(index + 1, 'main', 'x'.repeat(10_200)));
  const { events } = projected(imports(...messages));
  const { entries } = events.entriesThrough(id, [{ branch: 'main', after: 0, through: 100 }], 100, 100);
  const backlog = events.after(id, 0).map(({ json }) => json);
  for (const { length } of [JSON.stringify(entries), backlog.join('')]) {
    expect(length).toBeLessThanOrEqual(2 ** 20);
    expect(length).toBeGreaterThan(0.9 * 2 ** 20);
  }
});
