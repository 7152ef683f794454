import { execFile } from 'node:child_process';
import { chmod, lstat, readdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { DecklogError } from '../../contracts/index.js';
import { isInside } from '../paths.js';
import type { Cover } from './hidden-folders.js';
import type { ToolFinder } from './system-tools.js';

const run = promisify(execFile);
/** Others may pass through such a folder to a name that they know, and cannot list it. */
const PASSAGE_MODE = 0o711;

export interface Account {
  uid: number;
  gid: number;
}

export async function findAccount(runAs: string, tool: ToolFinder): Promise<Account> {
  const refuse = (problem: string, remedy: string): DecklogError =>
    new DecklogError('invalid_input', `Agents cannot run as "${runAs}": ${problem}`, remedy);
  if (process.getuid?.() !== 0) {
    throw refuse(
      'only root can switch accounts',
      'Start Decklog as root, or remove runAs from decklog.yaml.',
    );
  }
  const ask = async (flag: string): Promise<number> =>
    Number((await run(tool('id'), [flag, '--', runAs])).stdout);
  const [uid, gid] = await Promise.all([ask('-u'), ask('-g')]).catch(() => {
    throw refuse('there is no such account', 'Create it with useradd, or correct runAs in decklog.yaml.');
  });
  if (uid === 0) throw refuse('that account is root', 'Name an unprivileged account in runAs.');
  return { uid, gid };
}

export async function handOver({ kept }: Cover, { uid, gid }: Account, tool: ToolFinder): Promise<void> {
  if (kept.length > 0) await run(tool('chown'), ['-hR', `${uid}:${gid}`, '--', ...kept]);
}

/** Without a mount namespace, file modes do the hiding: all is closed but the way to the kept folders. */
export async function closeAllButPassages({ folder, kept }: Cover): Promise<void> {
  if (kept.length === 0) await close(folder);
  for (const own of kept) {
    for (let passage = dirname(own); isInside(folder, passage); passage = dirname(passage)) {
      for (const name of await readdir(passage)) await close(join(passage, name));
      await chmod(passage, PASSAGE_MODE);
    }
  }
}

async function close(path: string): Promise<void> {
  const stats = await lstat(path).catch(() => null);
  if (!stats || stats.isSymbolicLink()) return;
  const isPassage = stats.isDirectory() && (stats.mode & 0o777) === PASSAGE_MODE;
  if (!isPassage && stats.mode & 0o077) await chmod(path, stats.mode & 0o700);
}
