import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { BEFORE_FIRST_EVENT, LogUnavailable, NO_STREAM, SqliteEventLog } from '../../libs/event-log/index.js';
import { collect, eventsWith, followThrough, idsOf, numbered, range } from './sample-events.js';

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

it.each(["UPDATE events SET data = '{}'", 'DELETE FROM events'])('refuses %s', async (sql) => {
  await log.append('sample', NO_STREAM, numbered(1));
  expect(() => runSql(sql)).toThrow('append-only');
});

it('refuses a file of a newer Decklog, and leaves it as it is', async () => {
  await log.close();
  runSql('PRAGMA journal_mode = DELETE; PRAGMA user_version = 2');
  const bytes = readFileSync(file);
  expect(() => new SqliteEventLog(file)).toThrow(/schema version 2/);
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
