import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { encoded, linesOf, type GitShell } from './git-shell.js';
import type { WorktreeNote } from './worktree-folders.js';

const MAIN_LINES = ['refs/heads/main', 'refs/heads/master', 'refs/remotes/origin/HEAD'];
/** The entries of a reflog that move to a commit without making it. */
const ONLY_MOVES =
  /^\S+ (checkout|reset|clone|initial pull|(merge|pull)[^:]*: Fast-forward|(rebase|pull)[^:]*\((start|finish|abort)\))/;

export interface Base {
  /** The newest commit in the checkout that is not the agent's own. */
  base: string | null;
  /** In a shared folder: `HEAD`, and then the ends of the upstream and the main branch. */
  tips?: string[];
}

/** The workspace's commits that a worktree's work is meant for: its branch of origin first, and that one's upstream. */
export async function targetsOf(
  workspace: GitShell,
  own: string,
  note: WorktreeNote | null,
): Promise<string[]> {
  let names = await withUpstream(workspace, note?.target);
  if (names.length === 0) {
    const current = await workspace.currentBranch();
    names = current ? await withUpstream(workspace, current) : ['HEAD'];
  }
  const others = names.filter((name) => name !== encoded(`refs/heads/${own}`));
  return workspace.commitsOf(note ? [...others, note.base] : others);
}

/** What `git diff TARGET...HEAD` starts from. A merge that awaits its commit counts, since its files are there. */
export async function mergeBase(shell: GitShell, gitDir: string, targets: string[]): Promise<string | null> {
  if (targets.length === 0) return null;
  const base = await shell.ask('merge-base', 'HEAD', ...targets);
  const merging =
    existsSync(join(gitDir, 'MERGE_HEAD')) && (await shell.ask('merge-base', 'MERGE_HEAD', ...targets));
  return merging && (!base || (await shell.isAncestor(base, merging))) ? merging : base;
}

/**
 * A shared folder has no branch that is the agent's alone. So its base only moves forward, and only over commits that
 * were made elsewhere, or lay on another branch at the last snapshot: to list too much is better than to hide the agent's work.
 */
export async function sharedBase(shell: GitShell, gitDir: string, previous?: Base): Promise<Base> {
  const [current, ...upstream] = await withUpstream(shell, await shell.currentBranch());
  const lines = await shell.commitsOf([...upstream, ...MAIN_LINES.filter((name) => name !== current)]);
  const [base, head] = [await mergeBase(shell, gitDir, lines), await shell.commitOf('HEAD')];
  const tips = head ? [head, ...lines] : [];
  if (!previous?.base) return { base: base ?? head, tips };
  const isAhead = base && base !== previous.base && (await shell.isAncestor(previous.base, base));
  const mayMove = isAhead && !(await holdsOwnWork(shell, base, previous.base, previous.tips));
  return { base: mayMove ? base : previous.base, tips };
}

async function holdsOwnWork(
  shell: GitShell,
  base: string,
  earlierBase: string,
  [head, ...lines]: string[] = [],
): Promise<boolean> {
  const aside = new Set(head ? await commitsBeyond(shell, lines, [head]) : []);
  const made = new Set(await commitsMadeIn(shell));
  return (await commitsBeyond(shell, [base], [earlierBase])).some(
    (commit) => made.has(commit) && !aside.has(commit),
  );
}

export async function commitsMadeIn(shell: GitShell): Promise<string[]> {
  const entries = linesOf(await shell.ask('log', '--walk-reflogs', '--format=%H %gs', 'HEAD', '--'));
  return entries.filter((entry) => !ONLY_MOVES.test(entry)).map((entry) => entry.replace(/ .*/s, ''));
}

/** The commits of the tips that the others lack. */
export async function commitsBeyond(shell: GitShell, tips: string[], others: string[]): Promise<string[]> {
  const range = [...tips, ...others.map((commit) => `^${commit}`)];
  return linesOf(await shell.feed(range, 'rev-list', '--ignore-missing', '--stdin'));
}

/** The full names, in bytes, of a branch and of its upstream. None if there is no such branch. */
async function withUpstream(shell: GitShell, branch: string | null | undefined): Promise<string[]> {
  if (!branch) return [];
  const [row = ''] = linesOf(await shell.git('for-each-ref', '--format=%(refname) %(upstream)', branch));
  // The pattern `fix` also finds `fix/login`.
  return row.startsWith(`${encoded(branch)} `) ? row.split(' ').filter(Boolean) : [];
}
