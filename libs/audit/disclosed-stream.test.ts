import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { SqliteEventLog } from '../event-log/sqlite/sqlite-event-log.js';
import { BlobStore } from '../event-sourcing/streams/blob-store.js';
import { Mask } from '../withholding/domain/mask.js';
import { holdsSecret } from './disclosed-stream.js';

const folder = mkdtempSync(join(tmpdir(), 'decklog-blobs-'));
const log = new SqliteEventLog(join(folder, 'log.db'));
afterAll(() => log.close().finally(() => rmSync(folder, { recursive: true })));

it.each([
  ['clean', false, [0, 'nothing '], [8, 'to hide']],
  ['split', true, [0, 'key: hunter'], [11, '2abcd']],
  ['replaced', true, [0, 'hunter2abcd'], [0, 'nothing now']],
  ['joined', true, [0, 'key: hunter'], [11, '-----'], [11, '2abcd']],
])('says whether the blob "%s" holds a secret: %s', async (blob, isHeld, ...chunks) => {
  const metadata = { actor: 'admin', causation: 'request', correlation: 'request' };
  for (const [offset, text] of chunks)
    await new BlobStore(log).write(blob, offset, Buffer.from(text), metadata);
  expect(await holdsSecret(log, new Mask(['hunter2abcd']), `blob-${blob}`)).toBe(isHeld);
});
