import { randomUUID } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { createGunzip } from 'node:zlib';
import type { Attachment, Harness, HostServer } from '../../contracts/index.js';
import { readJsonLines } from '../harnesses/json-lines.js';
import { verified } from '../runs/attachments.js';
import type { Fields } from './native-row.js';

/** Where an imported history is to go on, which is not where it was written. */
export interface NewHome {
  harness: Harness;
  nativeSession: string;
  workspace: string;
}

/** Rows of other types hold settings, such as a permission mode, and those are the seat's to decide. */
const ADOPTED: Record<Harness, string[]> = {
  pi: ['message', 'compaction', 'branch_summary', 'custom', 'custom_message', 'context_edit'],
  'claude-code': ['user', 'assistant', 'system', 'attachment'],
};

/** Writes an imported history as a session file, in a folder that no agent has had yet. */
export async function adoptHistory(
  history: Attachment,
  server: Pick<HostServer, 'readAttachment'>,
  file: string,
  home: NewHome,
): Promise<void> {
  const packed = await buffer(verified(history, server.readAttachment(history)));
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  await writeFile(file, sessionLines(createGunzip().end(packed), home), { flag: 'wx', mode: 0o600 });
}

/**
 * Turns the copied rows of one branch into the lines of a session of this host. They are linked one after
 * another, so the harness finds its way to the start even where the original had lost a parent.
 */
async function* sessionLines(
  copiedRows: AsyncIterable<Uint8Array>,
  { harness, nativeSession, workspace: cwd }: NewHome,
): AsyncGenerator<string> {
  const lineOf = (row: Fields): string => `${JSON.stringify(row, wellFormed)}\n`;
  if (harness === 'pi')
    yield lineOf({
      type: 'session',
      version: 3,
      id: nativeSession,
      timestamp: new Date().toISOString(),
      cwd,
    });

  const used = new Set<unknown>([undefined]);
  let previous: unknown = null;
  for await (const line of readJsonLines(copiedRows)) {
    const row = 'value' in line ? (line.value as Fields) : {};
    if (!ADOPTED[harness].includes(row.type as string)) continue;
    const own = harness === 'pi' ? row.id : row.uuid;
    const id = used.has(own) ? randomUUID() : own;
    used.add(id);
    const parentUuid = row.subtype === 'compact_boundary' ? null : previous;
    yield harness === 'pi'
      ? lineOf({ ...row, id, parentId: previous })
      : lineOf({ parentUuid, isSidechain: false, ...row, uuid: id, cwd, sessionId: nativeSession });
    previous = id;
  }
}

/** Model APIs refuse a lone surrogate, and a harness would keep sending it with every later prompt. */
function wellFormed(_key: string, value: unknown): unknown {
  return typeof value === 'string' ? value.toWellFormed() : value;
}
