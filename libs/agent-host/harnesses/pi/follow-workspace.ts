import { constants } from 'node:fs';
import { open, rename, writeFile } from 'node:fs/promises';
import { readJsonLines } from '../json-lines.js';

/** An agent can write its history, and could have left a link or a pipe in its place. */
const PLAINLY = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;

/** pi works in the folder that the first line of its history names. So that line follows a workspace that has moved. */
export async function followWorkspace(history: string, cwd: string, scratch: string): Promise<void> {
  for await (const line of readJsonLines((await open(history, PLAINLY)).createReadStream())) {
    if (line.number !== 1 || !('value' in line) || !('cwd' in line.value) || line.value.cwd === cwd) return;
    await writeFile(scratch, JSON.stringify({ ...line.value, cwd }), { flag: 'wx', mode: 0o600 });
    const rest = (await open(history, PLAINLY)).createReadStream({ start: Buffer.byteLength(line.text) });
    await writeFile(scratch, rest, { flag: 'a', flush: true });
    await rename(scratch, history);
    return;
  }
}
