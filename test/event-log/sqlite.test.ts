import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import {
  BEFORE_FIRST_EVENT,
  chainFault,
  copyLogFile,
  EMPTY_CHAIN,
  headAt,
  seal,
  LogUnavailable,
  NO_STREAM,
  SqliteEventLog,
} from '../../libs/event-log/index.js';
import { collect, eventsWith, followThrough, idsOf, numbered, PROVENANCE, range } from './sample-events.js';

let folder: string;
let file: string;
let log: SqliteEventLog;

beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'decklog-log-'));
  file = join(folder, 'new folder', 'events.db');
  log = new SqliteEventLog(file);
});
afterEach(async () => {
  await log.close();
  rmSync(folder, { recursive: true });
});

function runSql(sql: string) {
  const database = new Sqlite(file);
  try {
    database.exec(sql);
  } finally {
    database.close();
  }
}

it('starts empty, in WAL mode with a flush at each commit', async () => {
  expect(await log.head()).toBe(BEFORE_FIRST_EVENT);
  expect(log['database'].pragma('journal_mode', { simple: true })).toBe('wal');
  expect(log['database'].pragma('synchronous', { simple: true })).toBe(2);
  expect(log['database'].pragma('fullfsync', { simple: true })).toBe(1);
});

it('keeps events, and knows a repeat, after it is opened again', async () => {
  const events = numbered(2);
  const position = await log.append('sample', NO_STREAM, events);
  await log.close();
  log = new SqliteEventLog(file);
  expect(await log.append('sample', NO_STREAM, events)).toBe(position);
  expect(idsOf(await collect(log.read('sample')))).toEqual(idsOf(events));
});

it('commits the appends of one turn together', async () => {
  const before = statSync(`${file}-wal`).size;
  await Promise.all(range(100).map((n) => log.append(`sample-${n}`, NO_STREAM, numbered(1))));
  // A commit of its own would add at least two pages to the WAL for each append.
  expect((statSync(`${file}-wal`).size - before) / 4096).toBeLessThan(50);
});

it("gives a follower its own and another connection's events in order, as they are stored", async () => {
  const other = new SqliteEventLog(file);
  const following = followThrough(log, BEFORE_FIRST_EVENT, 606);
  for (const [n, writer] of [log, log, other, log, other, other].entries())
    await writer.append(`sample-${n}`, NO_STREAM, numbered(1));
  await log.append('more-than-a-batch', NO_STREAM, numbered(600));
  expect(await following).toEqual(await followThrough(other, BEFORE_FIRST_EVENT, 606));
  await other.close();
});

it.each(['events', 'short_events'])('refuses to change or delete a row of %s', async (table) => {
  await log.append('sample', NO_STREAM, numbered(3));
  for (const sql of [`UPDATE ${table} SET data = '{}'`, `DELETE FROM ${table}`])
    expect(() => runSql(sql)).toThrow('append-only');
});

describe('a run of like events', () => {
  const TEXTS = ['😀', '😁', '\ud83d', '', '"\0', 'é', 'x'.repeat(2000), 'one', 'one', 'two'];

  /** Two streams take turns, an event to an append. */
  async function speak(change = (event) => event) {
    const heads = { a: EMPTY_CHAIN, b: EMPTY_CHAIN };
    const stored = [];
    for (const [n, text] of TEXTS.entries())
      for (const stream of ['a', 'b']) {
        const provenance = { ...PROVENANCE, at: new Date(n * 999).toISOString(), causation: `run:${n}` };
        const payload = { type: 'said', schemaVersion: 1, data: { message: 'm', text } };
        const { events, head } = seal(stream, heads[stream], [payload], provenance);
        const event = n === 3 ? change(events[0]) : events[0];
        const position = await log.append(stream, n - 1, [event]);
        stored.push({ ...event, stream, revision: n, position });
        heads[stream] = head;
      }
    await log.close();
    log = new SqliteEventLog(file);
    return stored;
  }
  const count = (table) => log['database'].prepare(`SELECT count(*) FROM ${table}`).pluck().get();
  const firstFault = async (stream) =>
    (await collect(log.read(stream)))
      .map((event, n, all) => chainFault(n ? headAt(all[n - 1]) : EMPTY_CHAIN, event))
      .find(Boolean);

  it('is stored short, and reads back exactly from anywhere, either way', async () => {
    const stored = await speak();
    expect([count('events'), count('short_events')]).toEqual([6, 14]);
    const own = stored.filter(({ stream }) => stream === 'a');
    for (const [from, event] of own.entries()) {
      expect(await collect(log.read('a', { from }))).toEqual(own.slice(from));
      expect(await collect(log.read('a', { from, backwards: true }))).toEqual(
        own.slice(0, from + 1).reverse(),
      );
      expect(await followThrough(log, event.position, 20)).toEqual(stored.slice(event.position));
      expect(await log.append('a', from - 1, [event])).toBe(event.position);
    }
    expect(await firstFault('a')).toBeUndefined();
    expect(copyLogFile(file, join(folder, 'copy.db'))).toBe(20);
  });

  it.each([
    { payloadDigest: 'another' },
    { previous: null },
    { hash: 'F'.repeat(64) },
    { actor: 'another' },
    { causation: '\ud83d' },
    { addedLater: 1 },
  ])('keeps an event that has %j as it is', async (odd) => {
    const stored = await speak((event) => ({ ...event, metadata: { ...event.metadata, ...odd } }));
    expect(await followThrough(log, BEFORE_FIRST_EVENT, 20)).toEqual(stored);
  });

  it.each(["data = 'lie\"}'", "at = '9'", 'hash = zeroblob(32)'])('shows a change of %s', async (change) => {
    await speak();
    runSql(
      `DROP TRIGGER short_events_are_never_updated; UPDATE short_events SET ${change} WHERE revision = 3`,
    );
    expect(await firstFault('a')).toBe('the envelope of revision 3 was changed');
  });

  it.each([
    ['events_are_never_updated', "UPDATE events SET metadata = '{'", [0, 1, 2, 3, 4, 5]],
    [
      'events_are_never_deleted; DROP TRIGGER short_events_go_with_their_base',
      'DELETE FROM events',
      [1, 2, 3, 4, 5],
    ],
  ])(
    'is erased with its stream, and is unreadable if its base is spoilt (%#)',
    async (guard, spoil, lost) => {
      await speak();
      await log.erase(['a']);
      expect(count('short_events')).toBe(7);
      runSql(`DROP TRIGGER ${guard}; ${spoil} WHERE revision = 0`);
      const events = await followThrough(log, BEFORE_FIRST_EVENT, 20);
      expect(events.filter(({ unreadable }) => unreadable).map(({ revision }) => revision)).toEqual(lost);
    },
  );
});

it('is read while an erasure rewrites the file, and stores what was appended meanwhile', async () => {
  await log.append('doomed', NO_STREAM, eventsWith({ text: 'A canary' }));
  const kept = numbered(3);
  await log.append('kept', NO_STREAM, kept.slice(0, 2));
  const order = [];
  await Promise.all([
    log.erase(['doomed']),
    log.append('kept', 1, kept.slice(2)).then(() => order.push('appended')),
    collect(log.read('kept')).then(({ length }) => order.push(`read ${length}`)),
  ]);
  expect(order).toEqual(['read 2', 'appended']);
  expect(idsOf(await collect(log.read('kept')))).toEqual(idsOf(kept));
  for (const path of [file, `${file}-wal`]) expect(readFileSync(path).includes('A canary')).toBe(false);
});

it('refuses a file of a newer Decklog, and leaves it as it is', async () => {
  await log.close();
  runSql('PRAGMA journal_mode = DELETE; PRAGMA user_version = 3');
  const bytes = readFileSync(file);
  expect(() => new SqliteEventLog(file)).toThrow(/schema version 3/);
  expect(readFileSync(file).equals(bytes)).toBe(true);
});

it('names a file that is not a database', () => {
  const notes = join(folder, 'notes.txt');
  writeFileSync(notes, 'These are notes, and must not be overwritten.');
  expect(() => new SqliteEventLog(notes)).toThrow(`${notes} cannot be used: file is not a database`);
  expect(readFileSync(notes, 'utf8')).toContain('notes');
});

it('is unavailable when the disk is full, stores no part, and goes on once there is room', async () => {
  const events = eventsWith({ text: 'fits' }, { text: 'x'.repeat(500_000) });
  log['database'].pragma('max_page_count = 20');
  const error = await log.append('sample', NO_STREAM, events).catch((failure) => failure);
  expect(error).toBeInstanceOf(LogUnavailable);
  expect(error.message).toContain('disk is full');
  expect(await collect(log.read('sample'))).toEqual([]);
  log['database'].pragma('max_page_count = 1000');
  await log.append('sample', NO_STREAM, events);
  expect(await collect(log.read('sample'))).toHaveLength(2);
});

it.each([
  ['read', () => collect(log.read('sample'))],
  ['catch-up', (head: number) => followThrough(log, BEFORE_FIRST_EVENT, head)],
])('lets other work run during a long %s', async (_, consume) => {
  const head = await log.append('sample', NO_STREAM, numbered(600));
  const otherWork = jest.fn();
  setImmediate(otherWork);
  await consume(head);
  expect(otherWork).toHaveBeenCalled();
});
