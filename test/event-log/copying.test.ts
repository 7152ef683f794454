import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { copyToEventStore, copyToFile } from '../../libs/event-log/copying.js';
import { EventStoreLog } from '../../libs/event-log/eventstore/event-store-log.js';
import {
  BEFORE_FIRST_EVENT,
  jsonOf,
  NO_STREAM,
  serialisedAs,
  SqliteEventLog,
  type EventLog,
} from '../../libs/event-log/index.js';
import { startEventStore } from '../support/eventstore.js';
import { writeForeign } from './fault-bench.js';
import { followThrough, numbered } from './sample-events.js';

async function contentsOf(log: EventLog) {
  const events = await followThrough(log, BEFORE_FIRST_EVENT, await log.head());
  return events.map(({ stream, revision, data, unreadable }) => [
    stream,
    revision,
    jsonOf(data).toString(),
    unreadable,
  ]);
}

it("copies a log out of EventStoreDB and back, past a damaged event and another program's", async () => {
  const folder = mkdtempSync(join(tmpdir(), 'decklog-copy-'));
  const stores = await Promise.all([startEventStore(), startEventStore()]);
  const [source, target] = await Promise.all(stores.map(({ url }) => EventStoreLog.connect(url)));
  const [damaged] = numbered(1);
  await source.append('blob-damaged', NO_STREAM, [{ ...damaged!, data: serialisedAs({}, '{"cut') }]);
  await source.append('blob-shared', NO_STREAM, numbered(1));
  await writeForeign(stores[0].url, source['own'].nameOf('blob-shared'), '');
  await source.append('blob-shared', 1, numbered(1));
  await source.append('blob-sound', NO_STREAM, numbered(1));

  const file = join(folder, 'log.db');
  expect(await copyToFile(source, file)).toBe(5);
  const copy = new SqliteEventLog(file);
  await copyToEventStore(copy, target, () => undefined);
  for (const log of [copy, target])
    expect(await contentsOf(log)).toEqual([
      ['blob-damaged', 0, '{"cut', 'has a payload that is not a JSON object'],
      ['blob-shared', 0, '{"n":0}', undefined],
      ['blob-shared', 1, '', 'has no valid metadata'],
      ['blob-shared', 2, '{"n":0}', undefined],
      ['blob-sound', 0, '{"n":0}', undefined],
    ]);

  await Promise.all([source, copy, target].map((log) => log.close()));
  await Promise.all(stores.map((store) => store.stop()));
  rmSync(folder, { recursive: true });
});

it('gives later events higher positions than a copy whose erased events had used up many', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'decklog-copy-'));
  const store = await startEventStore();
  const [source, target] = [
    new SqliteEventLog(join(folder, 'log.db')),
    await EventStoreLog.connect(store.url),
  ];
  for (let revision = 0; revision < 20_000; revision += 1000)
    await source.append('blob-erased', revision - 1, numbered(1000));
  const last = await source.append('blob-kept', NO_STREAM, numbered(1));
  await source.erase(['blob-erased']);

  expect(await copyToEventStore(source, target, () => undefined)).toEqual({ events: 1, copiedEarlier: 0 });
  expect(await target.append('blob-kept', 0, numbered(1))).toBeGreaterThan(last);

  await Promise.all([source.close(), target.close(), store.stop()]);
  rmSync(folder, { recursive: true });
});
