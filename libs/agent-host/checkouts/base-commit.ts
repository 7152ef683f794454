import { branchOf, currentBranch } from './branches.js';
import { linesOf, type GitShell } from './git-shell.js';
import type { Snapshot } from './snapshot-store.js';
import type { WorktreeNote } from './worktree-notes.js';

const MAIN_LINES = ['refs/heads/main', 'refs/heads/master', 'refs/remotes/origin/HEAD'];
/** The entries of a reflog that move to a commit without making it. */
const ONLY_MOVES =
  /^\S+ (checkout|reset|clone|initial pull|(merge|pull)[^:]*: Fast-forward|(rebase|pull)[^:]*\((start|finish|abort)\))/;

/** The workspace's commits that a worktree's work is meant for: its branch of origin first, and that one's upstream. */
export async function targetsOf(
  workspace: GitShell,
  conversation: string,
  note: WorktreeNote | null,
): Promise<string[]> {
  const isThere = note?.target && (await workspace.commitOf(note.target));
  const target = isThere ? note.target : await currentBranch(workspace);
  const names = target === `refs/heads/${branchOf(conversation)}` ? [] : [target ?? 'HEAD'];
  if (target) names.push(`${target.replace('refs/heads/', '')}@{upstream}`);
  return commitsOf(workspace, [...names, ...(note ? [note.base] : [])]);
}

/** What `git diff TARGET...HEAD` starts from. A merge that awaits its commit counts, since its files are there. */
export async function mergeBase(checkout: GitShell, targets: string[]): Promise<string | null> {
  if (targets.length === 0) return null;
  let newest: string | null = null;
  for (const tip of await commitsOf(checkout, ['HEAD', 'MERGE_HEAD'])) {
    const base = await checkout.ask('merge-base', tip, ...targets);
    if (base && (!newest || (await checkout.isAncestor(newest, base)))) newest = base;
  }
  return newest;
}

/**
 * A shared folder has no branch that is the agent's alone. So its base only moves forward, and only over commits that
 * were made elsewhere, or lay on another branch at the last snapshot: to list too much is better than to hide the agent's work.
 */
export async function sharedBase(
  shell: GitShell,
  previous: Snapshot | undefined,
): Promise<Omit<Snapshot, 'tree'>> {
  const current = await currentBranch(shell);
  const lines = await commitsOf(shell, ['@{upstream}', ...MAIN_LINES.filter((name) => name !== current)]);
  const [base, head] = [await mergeBase(shell, lines), await shell.commitOf('HEAD')];
  const tips = head ? [head, ...lines] : [];
  if (!previous?.base) return { base: base ?? head, tips };
  const mayMove = base && base !== previous.base && (await shell.isAncestor(previous.base, base));
  return {
    base: mayMove && !(await holdsOwnWork(shell, base, previous.base, previous.tips)) ? base : previous.base,
    tips,
  };
}

async function holdsOwnWork(
  shell: GitShell,
  base: string,
  earlierBase: string,
  [head, ...lines]: string[] = [],
): Promise<boolean> {
  const commits = async (tips: string[], since: string): Promise<string[]> =>
    linesOf(await shell.git('rev-list', '--ignore-missing', ...tips, '--not', since, '--'));
  const aside = new Set(head ? await commits(lines, head) : []);
  const made = new Set(await commitsMadeIn(shell));
  return (await commits([base], earlierBase)).some((commit) => made.has(commit) && !aside.has(commit));
}

export async function commitsMadeIn(shell: GitShell): Promise<string[]> {
  const entries = linesOf(await shell.ask('log', '--walk-reflogs', '--format=%H %gs', 'HEAD', '--'));
  return entries.filter((entry) => !ONLY_MOVES.test(entry)).map((entry) => entry.replace(/ .*/s, ''));
}

async function commitsOf(shell: GitShell, names: string[]): Promise<string[]> {
  const commits: string[] = [];
  for (const name of names) commits.push(...linesOf(await shell.commitOf(name)));
  return commits;
}
