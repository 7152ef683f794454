import { existsSync } from 'node:fs';
import { lchown, mkdir, rmdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { DecklogError, type UnsavedWork } from '../../contracts/index.js';
import type { Account } from '../cohort/other-user.js';
import { decoded, quote, recordsOf, type GitShell } from './git-shell.js';
import type { WorktreeNote, WorktreeNotes } from './worktree-notes.js';

const SHORT_ID_LENGTH = 8;

export function branchOf(conversation: string): string {
  return `decklog/${conversation.slice(0, SHORT_ID_LENGTH)}`;
}

/** Makes, weighs and removes the worktrees of conversations. Each shell that it is given is in the workspace. */
export class Worktrees {
  constructor(
    private readonly root: string,
    readonly notes: WorktreeNotes,
    private readonly account: Account | null,
  ) {}

  /** It has a folder around it that is the agent's too, so that git can make and remove it under that account. */
  topOf(conversation: string): string {
    const name = encodeURIComponent(conversation);
    return join(this.root, name, name.slice(0, SHORT_ID_LENGTH));
  }

  /** Reuses what is there: the worktree, or else its branch. */
  async ensure(shell: GitShell, conversation: string): Promise<WorktreeNote> {
    const top = this.topOf(conversation);
    const earlier = await this.notes.read(conversation);
    const isWhole = existsSync(top) && earlier?.stage !== 'checking-out';
    if (isWhole && earlier) return earlier;

    const branch = branchOf(conversation);
    const head = await shell.git('rev-parse', '--verify', 'HEAD^{commit}');
    const prefix = decoded(await shell.git('rev-parse', '--show-prefix'));
    const note = { base: earlier?.base ?? head, prefix };
    if (!isWhole) {
      await this.notes.write(conversation, { ...note, stage: 'checking-out' });
      await this.makeRoom(top);
      // What a checkout that was cut off has left, or git's record of a folder that someone has deleted.
      await shell.must(`rm -rf ${quote(top)}`);
      await shell.ask('worktree', 'remove', '--force', '--force', top);
      const isNew = (await tipOf(shell, conversation)) === null;
      await shell.git('worktree', 'add', '--quiet', ...(isNew ? ['-b', branch, top, head] : [top, branch]));
      // A workspace in which nothing is committed is not part of the checkout.
      await shell.must(`mkdir -p ${quote(join(top, prefix))}`);
    }
    await this.notes.write(conversation, { ...note, stage: 'setting-up' });
    return { ...note, stage: 'setting-up' };
  }

  async unsavedWork(shell: GitShell, conversation: string): Promise<UnsavedWork> {
    const top = this.topOf(conversation);
    const inWorktree = ['-C', top, '--git-dir=.git', '--work-tree=.'];
    const note = await this.notes.read(conversation);
    const isThere = existsSync(top);
    const status = ['status', '-z', '--no-renames', '--untracked-files=all', '--ignore-submodules=none'];
    const uncommitted = isThere ? recordsOf(await shell.git(...inWorktree, ...status)) : [];
    // The agent may have left its branch for another, or for none.
    const head = isThere ? await shell.git(...inWorktree, 'rev-parse', 'HEAD') : null;
    const merged = ['HEAD', note?.base, await shell.ask('rev-parse', '--verify', '--quiet', '@{upstream}')];
    const unmerged: string[] = [];
    for (const tip of new Set([head, await tipOf(shell, conversation)]))
      if (tip !== null && !(await isSquashedIn(shell, tip))) unmerged.push(tip);
    const range = [...unmerged, '--not', ...merged.filter((commit) => typeof commit === 'string'), '--'];
    const count = await shell.git('rev-list', '--count', '--ignore-missing', ...range);
    return { uncommittedFiles: uncommitted.length, unmergedCommits: Number(count) };
  }

  async remove(shell: GitShell, conversation: string): Promise<void> {
    const top = this.topOf(conversation);
    requireSaved(await this.unsavedWork(shell, conversation), branchOf(conversation));
    // Unforced, git looks for uncommitted work once more.
    if (existsSync(top)) await shell.git('worktree', 'remove', top);
    else await shell.ask('worktree', 'remove', top);
    // A branch that was squashed in is kept, since only it has the single commits.
    await shell.ask('branch', '--delete', branchOf(conversation));
    await this.notes.remove(conversation);
    // It stays if the agent has put something beside its worktree.
    await rmdir(dirname(top)).catch(() => undefined);
  }

  private async makeRoom(top: string): Promise<void> {
    try {
      await mkdir(this.root, { recursive: true, mode: 0o711 });
      await mkdir(dirname(top), { recursive: true, mode: 0o700 });
      if (this.account) await lchown(dirname(top), this.account.uid, this.account.gid);
    } catch (cause) {
      const remedy = 'Set "worktrees" in decklog.yaml to a folder that Decklog may write.';
      throw new DecklogError('refused', 'The folder for worktrees cannot be written.', remedy, { cause });
    }
  }
}

function tipOf(shell: GitShell, conversation: string): Promise<string | null> {
  return shell.ask('rev-parse', '--verify', '--quiet', `refs/heads/${branchOf(conversation)}`);
}

/** Whether a merge would change nothing. A git older than 2.38 cannot tell, and the work then counts as unmerged. */
async function isSquashedIn(shell: GitShell, tip: string): Promise<boolean> {
  const merged = await shell.ask('merge-tree', '--write-tree', 'HEAD', tip);
  return merged === (await shell.git('rev-parse', 'HEAD^{tree}'));
}

function requireSaved({ uncommittedFiles, unmergedCommits }: UnsavedWork, branch: string): void {
  const counted = (count: number, thing: string): string[] =>
    count === 0 ? [] : [`${count} ${thing}${count === 1 ? '' : 's'}`];
  const held = [
    ...counted(uncommittedFiles, 'uncommitted file'),
    ...counted(unmergedCommits, 'unmerged commit'),
  ];
  if (held.length === 0) return;
  throw new DecklogError(
    'refused',
    `The worktree is kept, since it has ${held.join(' and ')}.`,
    `Commit and merge ${branch}, or discard the work with git, and try again.`,
  );
}
