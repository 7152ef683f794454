import { existsSync } from 'node:fs';
import { lchown, mkdir, readFile, rename, rm, rmdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { DecklogError } from '../../contracts/index.js';
import type { Account } from '../process-tree/own-folders.js';

const SHORT_ID_LENGTH = 8;

/** How far a worktree has come. */
export interface WorktreeNote {
  /** Only version 0.1 noted `checking-out`. No agent has worked in such a worktree. */
  stage: 'checking-out' | 'setting-up' | 'ready';
  /** The commit that it began at. */
  base: string;
  /** Whether that was asked for, and was not just the workspace's `HEAD`. */
  isChosen?: boolean;
  /** The way from the top of the repository to the workspace. */
  prefix: string;
  /** The workspace's branch that it began from, as a full name, or null if there was none. */
  target?: string | null;
  /** What the workspace's copy of its branch was last set to. Any other value there is someone's work. */
  published?: string | null;
  /** What may have reached the remote. Its pull request's branch, if at one of these, holds nothing of anyone else's. */
  pushed?: string[];
}

export function branchOf(conversation: string): string {
  return `decklog/${conversation.slice(0, SHORT_ID_LENGTH)}`;
}

/** Where worktrees lie, and a note on each. The notes are in the host's own folder, where no agent can write. */
export class WorktreeFolders {
  constructor(
    private readonly root: string,
    private readonly notes: string,
    private readonly account: Account | null,
  ) {}

  /** It has a folder around it that is the account's too, so that git can make and remove it there. */
  topOf(conversation: string): string {
    const name = encodeURIComponent(conversation);
    return join(this.root, name, name.slice(0, SHORT_ID_LENGTH));
  }

  makeRoom(conversation: string): Promise<void> {
    return this.makeFolder(dirname(this.topOf(conversation)));
  }

  /** One among the worktrees, for the agents' account. */
  async makeFolder(around: string): Promise<void> {
    try {
      await mkdir(dirname(around), { recursive: true, mode: 0o711 });
      await mkdir(around, { recursive: true, mode: 0o700 });
      if (this.account) await lchown(around, this.account.uid, this.account.gid);
    } catch (cause) {
      const remedy = 'Set "worktrees" in decklog.yaml to a folder that Decklog may write.';
      throw new DecklogError('refused', 'The folder for worktrees cannot be written.', remedy, { cause });
    }
  }

  async readNote(conversation: string): Promise<WorktreeNote | null> {
    const path = this.noteOf(conversation);
    return existsSync(path) ? (JSON.parse(await readFile(path, 'utf8')) as WorktreeNote) : null;
  }

  async writeNote(conversation: string, note: WorktreeNote): Promise<void> {
    const path = this.noteOf(conversation);
    await mkdir(this.notes, { recursive: true, mode: 0o700 });
    await writeFile(`${path}.new`, JSON.stringify(note), { flush: true });
    await rename(`${path}.new`, path);
  }

  async forget(conversation: string): Promise<void> {
    await rm(this.noteOf(conversation), { force: true });
    // It stays if something was put beside the worktree.
    await rmdir(dirname(this.topOf(conversation))).catch(() => undefined);
  }

  private noteOf(conversation: string): string {
    return join(this.notes, `${encodeURIComponent(conversation)}.json`);
  }
}
