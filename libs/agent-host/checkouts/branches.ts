import { join } from 'node:path';
import { decoded, linesOf, type GitShell } from './git-shell.js';
import { addMissingObjects, lendObjects, type Loan } from './lending.js';
import type { Repository } from './repository.js';

const LIST = [
  'for-each-ref',
  '--format=%(objectname) %(refname) %(symref)',
  'refs/heads',
  'refs/remotes',
  'refs/tags',
];
export const FETCH = [
  ...['-c', 'protocol.file.allow=always', 'fetch', '--quiet', '--no-tags', '--no-prune'],
  ...['--no-write-fetch-head', '--no-recurse-submodules'],
];

/** The workspace's branches and tags as the agent last got them, by their full names in bytes. */
export async function broughtRefs({ workspace, lent }: Loan): Promise<Map<string, string>> {
  return refsIn(await workspace.shell.read(join(lent, 'refs')));
}

/** For a repository that has no ref yet. One file takes them all, where thousands of tags would take seconds. */
export async function bringFirstRefs(loan: Loan, agent: GitShell): Promise<void> {
  const { shell } = loan.workspace;
  const listed = await shell.git(...LIST);
  await lendObjects(loan);
  const refs = refsText(refsIn(listed));
  await agent.write('.git/packed-refs', refs);
  for (const [, name = '', target] of linesOf(listed).map((line) => decoded(line).split(' ')))
    if (target) await agent.git('symbolic-ref', name, target);
  await shell.write(join(loan.lent, 'refs'), refs);
}

/**
 * Moves the agent's copies of the workspace's branches and tags. One that the agent has moved itself, or has checked
 * out, stays, and the workspace's is put beside it as `workspace/NAME`.
 */
export async function bringRefs(loan: Loan, agent: GitShell): Promise<void> {
  const { shell } = loan.workspace;
  const theirs = refsIn(await shell.git(...LIST));
  const brought = await broughtRefs(loan);
  const names = [...new Set([...brought.keys(), ...theirs.keys()])];
  const moved = names.filter((name) => theirs.get(name) !== brought.get(name));
  if (moved.length === 0) return;
  await lendObjects(loan);
  const mine = refsIn(await agent.git(...LIST));
  const current = await agent.ask('symbolic-ref', '--quiet', 'HEAD');
  const own = `refs/heads/${loan.branch}`;
  const updates: string[] = [];
  const set = (name: string, id?: string): number =>
    updates.push(id ? `update ${name} ${id}` : `delete ${name}`);
  for (const name of moved) {
    const id = theirs.get(name);
    const isUntouched = !mine.has(name) || mine.get(name) === brought.get(name);
    if (id === mine.get(name) || (name === own && !id)) {
      // The agent has it already, or the workspace is done with the agent's branch.
    } else if (name.startsWith('refs/remotes/') || (isUntouched && name !== current)) {
      set(name, id);
    } else if (!(name === own && name === current && id && (await fastForward(agent, id)))) {
      if (name.startsWith('refs/heads/')) set(name.replace('heads', 'remotes/workspace'), id);
      continue;
    }
    if (id) brought.set(name, id);
    else brought.delete(name);
  }
  const update = (lines: string[]): Promise<string> => agent.feed(lines, 'update-ref', '--stdin');
  // One name can stand in the way of another, as `fix` does of `fix/login`. The rest still come.
  await update(updates).catch(async () => {
    for (const line of updates) await update([line]).catch(() => undefined);
  });
  await shell.write(join(loan.lent, 'refs'), refsText(brought));
}

/**
 * Fetches the agent's branch into the workspace, and gives what the workspace's copy is now known to be. That copy
 * stays if it is checked out or has commits of someone else's.
 */
export async function publishBranch(
  { workspace, branch, sideRef }: Loan,
  agent: Repository,
  published: string | null,
): Promise<string | null> {
  const { shell } = workspace;
  // Also those of its other branches, which `git fetch` does not bring and a removal would delete.
  await addMissingObjects(shell, largeFilesOf(agent), largeFilesOf(workspace), 'copy');
  const tip = await agent.shell.commitOf(`refs/heads/${branch}`);
  if (tip === null || tip === published) return published;
  const theirs = await shell.commitOf(`refs/heads/${branch}`);
  if (theirs !== tip) {
    await shell.git(...FETCH, agent.gitDir, `+refs/heads/${branch}:${sideRef}`);
    const mayMove = theirs === null || theirs === published || (await shell.isAncestor(theirs, tip));
    if (!mayMove || (await shell.ask('branch', '--force', '--no-track', branch, tip)) === null)
      return published;
  }
  await shell.ask('update-ref', '-d', sideRef);
  return tip;
}

/** Notices of the commits that a merge of the agent's branch would miss. */
export async function* commitsElsewhere(
  { workspace, branch, sideRef }: Loan,
  agent: GitShell,
): AsyncGenerator<string> {
  if (await workspace.shell.commitOf(sideRef))
    yield `The agent's commits are on agent/${branch}, since ${branch} is in use in the workspace or has other commits.`;
  const current = (await agent.currentBranch())?.replace('refs/heads/', '') ?? branch;
  const tip = current === branch ? null : await agent.commitOf('HEAD');
  if (tip && !(await workspace.shell.commitOf(tip)))
    yield `The agent's commits are on ${current}, which only its worktree has. Ask it to put them on ${branch}.`;
}

/** Git refuses if that would touch uncommitted work. */
async function fastForward(agent: GitShell, commit: string): Promise<boolean> {
  return (await agent.ask('merge', '--quiet', '--ff-only', '--no-overwrite-ignore', commit)) !== null;
}

function largeFilesOf({ commonDir }: Repository): string {
  return join(commonDir, 'lfs/objects');
}

/** Without those that only name another. */
function refsIn(text: string): Map<string, string> {
  const rows = linesOf(text).map((line) => line.split(' '));
  return new Map(rows.filter(([, , target]) => !target).map(([id = '', name = '']) => [name, id]));
}

function refsText(refs: Map<string, string>): string {
  return [...refs].map(([name, id]) => `${id} ${name}\n`).join('');
}
