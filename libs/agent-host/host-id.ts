import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { DecklogError } from '../contracts/index.js';
import { isUuid } from './sessions/native-sessions.js';

/** Conversations name their host by this id, so a damaged one is never replaced in silence. */
export async function loadHostId(dataDir: string): Promise<string> {
  const file = join(dataDir, 'host-id');
  if (!existsSync(file)) {
    await writeFile(`${file}.new`, `${randomUUID()}\n`, { flush: true });
    await rename(`${file}.new`, file);
  }
  const id = (await readFile(file, 'utf8')).trim();
  if (isUuid(id)) return id;
  const remedy =
    'Restore it from a backup, or delete it to make this a new host, which resumes no conversation.';
  throw new DecklogError('invalid_input', `${file} does not hold a host id.`, remedy);
}
