import { copyFileSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { EventStoreLog } from '../../libs/event-log/eventstore/event-store-log.js';
import { LogDiverged, NO_STREAM, SqliteEventLog, type EventLog } from '../../libs/event-log/index.js';
import { startRestorableStore, type RestorableStore } from '../support/restorable-store.js';
import { until } from '../support/until.js';
import { writeForeign } from './fault-bench.js';
import { collect, followUntil, idsOf, numbered, uniqueStream } from './sample-events.js';

const opened: EventLog[] = [];
afterEach(() => Promise.all(opened.splice(0).map((log) => log.close())));

/** gRPC takes a while to try a port again. */
const headOnceReached = (log: EventLog) =>
  until(() => log.head().then(String, (error) => error instanceof LogDiverged && 'diverged'));

async function expectRefusesAll(log: EventLog, after: number) {
  expect(await headOnceReached(log)).toBe('diverged');
  const stream = uniqueStream();
  await expect(log.append(stream, NO_STREAM, numbered(1))).rejects.toThrow(LogDiverged);
  await expect(log.head()).rejects.toThrow(LogDiverged);
  await expect(collect(log.follow(after, new AbortController().signal))).rejects.toThrow(LogDiverged);
  return stream;
}

describe('EventStoreDB, put back from an older copy', () => {
  let store: RestorableStore;
  beforeAll(async () => void (store = await startRestorableStore()));
  afterAll(() => store.stop());
  const connect = async () =>
    opened[opened.push(await EventStoreLog.connect(store.url, { attempts: 4, retryMs: 20 })) - 1]!;

  it('is refused, also once it has grown past what was seen, until the newer one is back', async () => {
    const log = await connect();
    const putOlderBack = await store.copy();
    await headOnceReached(log);
    const seen = await log.append(uniqueStream(), NO_STREAM, numbered(1));
    const putNewerBack = await store.copy();

    await putOlderBack();
    const refused = await expectRefusesAll(log, seen);
    const other = await connect();
    expect(await collect(other.read(refused))).toEqual([]);
    expect(await other.append(uniqueStream(), NO_STREAM, numbered(50))).toBeGreaterThan(seen);
    await expectRefusesAll(log, seen);

    await putNewerBack();
    expect(await headOnceReached(log)).toBe(String(seen));
  });

  it("is followed on if it has lost only another program's events", async () => {
    const log = await connect();
    const seen = await log.append(uniqueStream(), NO_STREAM, numbered(1));
    const putBack = await store.copy();
    await headOnceReached(log);
    await writeForeign(store.url, 'orders', '', 500);
    expect(await log.head()).toBe(seen);

    await putBack();
    await headOnceReached(log);
    const events = numbered(1);
    const next = await (await connect()).append(uniqueStream(), NO_STREAM, events);
    expect(await log.head()).toBe(next);
    expect(idsOf((await followUntil(log, seen, () => true)).flat())).toEqual(idsOf(events));
  });
});

describe('the embedded log', () => {
  let folder: string, file: string, copy: string, log: EventLog, seen: number;
  beforeEach(async () => {
    folder = mkdtempSync(join(tmpdir(), 'decklog-log-'));
    [file, copy] = [join(folder, 'log.db'), join(folder, 'copy.db')];
    await new SqliteEventLog(copy).close();
    opened.push((log = new SqliteEventLog(file)));
    seen = await log.append(uniqueStream(), NO_STREAM, numbered(1));
  });
  afterEach(() => rmSync(folder, { recursive: true }));

  it.each([
    ['replaced', async () => renameSync(copy, file)],
    [
      'overwritten with a backup',
      async () => {
        const other = opened[opened.push(new SqliteEventLog(copy)) - 1]!;
        await other.append(uniqueStream(), NO_STREAM, numbered(100)).finally(() => other.close());
        seen = await log.append(uniqueStream(), NO_STREAM, numbered(500));
        log['database'].pragma('wal_checkpoint(RESTART)');
        seen = await log.append(uniqueStream(), NO_STREAM, numbered(1));
        copyFileSync(copy, file);
      },
    ],
    ['deleted', async () => rmSync(file)],
    ['overwritten, and its journal deleted', async () => (copyFileSync(copy, file), rmSync(`${file}-wal`))],
    [
      'restored by SQLite, and grown since',
      async () => {
        const older = new Sqlite(copy);
        await older.backup(file).finally(() => older.close());
        const other = opened[opened.push(new SqliteEventLog(file)) - 1]!;
        await other.append(uniqueStream(), NO_STREAM, numbered(5));
      },
    ],
  ])('is refused once its file is %s', async (_, putBack) => {
    await putBack();
    await expectRefusesAll(log, seen);
  });

  it('goes on when another connection copies the journal into the file', async () => {
    const other = new Sqlite(file);
    other.pragma('wal_checkpoint(TRUNCATE)');
    other.close();
    expect(await log.append(uniqueStream(), NO_STREAM, numbered(1))).toBe(seen + 1);
  });
});
