import Database from 'better-sqlite3';
import { Subject } from 'rxjs';
import { valid } from '../../../test/conversations/scenario.js';
import { active, drafted, given, joins, reports, times } from '../../../test/conversations/steps.js';
import { sha256 } from '../../contracts/digest.js';
import { splitIntoParts } from '../../contracts/index.js';
import { applyEvents, CURSOR_LIFETIME_MS } from '../../event-sourcing/index.js';
import { PROJECTIONS } from '../../event-sourcing/projections/projection.js';
import { conversationStreams } from '../domain/decider.js';
import { ChatFeed } from './chat-feed.js';
import { Listings } from './listings.js';
import { readDraftListing, readPage } from './pages.js';

function projected(...steps) {
  const database = new Database(':memory:');
  const store = { database, afterCommit: [], firstAfterCommit: [] };
  const [feed, listings] = [ChatFeed, Listings].map((Model) => {
    database.exec(PROJECTIONS.get(Model).tables);
    return new Model({ store, changes: new Subject() });
  });
  let [state, revision] = [null, -1];
  given(active, steps).scenario.log.forEach(({ events, at }) => {
    const step = applyEvents(conversationStreams, state, events, at);
    revision += events.length;
    const head = { revision, hash: sha256(`${revision}`) };
    for (const { reads } of [feed, listings])
      reads[0].read({ ...step, id: step.after.id, at, head, position: revision });
    state = step.state;
  });
  return {
    page: (cursor = null, actor = 'owner', limit = 2) =>
      valid(readPage(feed, state, { actor, cursor, limit }).page),
    drafts: async (cursor = null) =>
      valid(await readDraftListing(listings, null, state, { actor: 'owner', cursor, limit: 2 })),
  };
}

const said = (text) => (scenario) => {
  const message = scenario.fresh('message');
  const [content] = splitIntoParts([{ type: 'text', text }]);
  reports('message-ended', { message, role: 'assistant', nativeEntry: message, content, lastPart: true })(
    scenario,
  );
};
const texts = ({ entries }) => entries.map(({ content }) => content[0].text);
const three = ['a', 'b', 'c'].map(said);

afterEach(() => jest.useRealTimers());

describe('a page', () => {
  it('has the newest entries, oldest first, and leads to older ones in the same snapshot', () => {
    const newest = projected(three).page();
    expect(texts(newest)).toEqual(['b', 'c']);
    const older = projected(three, said('d')).page(newest.nextCursor);
    expect(texts(older)).toEqual(['a']);
    expect(older).toMatchObject({ hasMore: false, snapshotDigest: newest.snapshotDigest });
  });

  it('ends at the last point at which no message was open', () => {
    const page = projected(
      said('a'),
      reports('message-started', { message: 'open', role: 'assistant' }),
      said('b'),
    ).page();
    expect([texts(page), page.throughSequence]).toEqual([['a'], 2]);
  });

  it('is bounded in bytes', () => {
    const page = projected(times(20, said('a'.repeat(60_000)))).page(null, 'owner', 100);
    expect([page.entries.length, page.hasMore]).toEqual([17, true]);
  });

  it('names what is wrong with a cursor', () => {
    const { page } = projected(three);
    const { nextCursor } = page();
    const named = (code) => expect.objectContaining({ code });
    expect(() => page('nonsense')).toThrow(named('cursor-invalid'));
    expect(() => page(nextCursor, 'guest')).toThrow(named('cursor-foreign'));
    expect(() => projected(said('a')).page(nextCursor)).toThrow(named('cursor-future'));
    jest.useFakeTimers({ now: Date.now() + CURSOR_LIFETIME_MS });
    expect(() => page(nextCursor)).toThrow(named('cursor-expired'));
  });
});

it("lists an actor's own drafts, with a cursor that expires when they change", async () => {
  const steps = [
    joins('guest'),
    drafted('guest', 'private'),
    ['a', 'b', 'c'].map((text) => drafted('owner', text)),
  ];
  const first = await projected(steps).drafts();
  const second = await projected(steps, drafted('guest', 'more')).drafts(first.nextCursor);
  expect([...first.drafts, ...second.drafts].map(({ text }) => text)).toEqual(['a', 'b', 'c']);
  await expect(projected(steps, drafted('owner', 'd')).drafts(first.nextCursor)).rejects.toMatchObject({
    code: 'cursor-expired',
  });
});
