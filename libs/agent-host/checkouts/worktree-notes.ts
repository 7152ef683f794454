import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { hasCode } from '../process-tree/process-table.js';

export interface WorktreeNote {
  /** Only version 0.1 noted `checking-out`. No agent has worked in such a worktree. */
  stage: 'checking-out' | 'setting-up' | 'ready';
  /** The commit that it began at. */
  base: string;
  /** The way from the top of the repository to the workspace. */
  prefix: string;
  /** The workspace's branch that it began from, as a full name, or null if there was none. */
  target?: string | null;
  /** What the workspace's copy of its branch was last set to. Any other value there is someone's work. */
  published?: string | null;
}

/** How far each worktree has come. The notes are in the host's own folder, where no agent can write. */
export class WorktreeNotes {
  constructor(private readonly folder: string) {}

  async read(conversation: string): Promise<WorktreeNote | null> {
    try {
      return JSON.parse(await readFile(this.pathOf(conversation), 'utf8')) as WorktreeNote;
    } catch (error) {
      if (hasCode(error, 'ENOENT')) return null;
      throw error;
    }
  }

  async write(conversation: string, note: WorktreeNote): Promise<void> {
    const path = this.pathOf(conversation);
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    await writeFile(`${path}.new`, JSON.stringify(note), { flush: true });
    await rename(`${path}.new`, path);
  }

  remove(conversation: string): Promise<void> {
    return rm(this.pathOf(conversation), { force: true });
  }

  private pathOf(conversation: string): string {
    return join(this.folder, `${encodeURIComponent(conversation)}.json`);
  }
}
