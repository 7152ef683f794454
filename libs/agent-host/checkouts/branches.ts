import { join } from 'node:path';
import { addMissingObjects, lendObjects, lentFolder } from './borrowing.js';
import { decoded, linesOf, type GitShell } from './git-shell.js';
import type { Repository } from './repository.js';

export const SHORT_ID_LENGTH = 8;
const LIST = ['for-each-ref', '--format=%(objectname) %(refname) %(symref)'];
const BROUGHT = ['refs/heads', 'refs/remotes', 'refs/tags'];

export function branchOf(conversation: string): string {
  return `decklog/${conversation.slice(0, SHORT_ID_LENGTH)}`;
}

/** Where the workspace gets the agent's branch when its own copy cannot be moved. */
export function sideRefOf(conversation: string): string {
  return `refs/remotes/agent/${branchOf(conversation)}`;
}

export async function currentBranch(shell: GitShell): Promise<string | null> {
  const name = await shell.ask('symbolic-ref', '--quiet', 'HEAD');
  return name && decoded(name);
}

/** The workspace's branches and tags as the agent last got them, by their full names in bytes. */
export async function broughtRefs(workspace: Repository, conversation: string): Promise<Map<string, string>> {
  return refsIn(await workspace.shell.read(join(lentFolder(workspace, conversation), 'refs')));
}

/** For a repository that has no ref yet. One file takes them all, where thousands of tags would take seconds. */
export async function bringFirstRefs(
  workspace: Repository,
  conversation: string,
  gitDir: string,
): Promise<void> {
  const { shell } = workspace;
  const listed = await shell.git(...LIST, ...BROUGHT);
  await lendObjects(workspace, conversation);
  const refs = refsIn(listed);
  await shell.write(join(gitDir, 'packed-refs'), refsText(refs));
  for (const [, name = '', target] of linesOf(listed).map((line) => decoded(line).split(' ')))
    if (target) await shell.git('--git-dir', gitDir, 'symbolic-ref', name, target);
  await shell.write(join(lentFolder(workspace, conversation), 'refs'), refsText(refs));
}

/**
 * Moves the agent's copies of the workspace's branches and tags. One that the agent has moved itself, or has checked
 * out, stays, and the workspace's is put beside it as `workspace/NAME`.
 */
export async function bringRefs(workspace: Repository, conversation: string, agent: GitShell): Promise<void> {
  const theirs = refsIn(await workspace.shell.git(...LIST, ...BROUGHT));
  const brought = await broughtRefs(workspace, conversation);
  const names = [...new Set([...brought.keys(), ...theirs.keys()])];
  const moved = names.filter((name) => theirs.get(name) !== brought.get(name));
  if (moved.length === 0) return;
  await lendObjects(workspace, conversation);
  const mine = refsIn(await agent.git(...LIST, ...BROUGHT));
  const current = await agent.ask('symbolic-ref', '--quiet', 'HEAD');
  const own = `refs/heads/${branchOf(conversation)}`;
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
  const update = (lines: string[]): Promise<string> => agent.feed(lines, '\\n', 'update-ref', '--stdin');
  // One name can stand in the way of another, as `fix` does of `fix/login`. The rest still come.
  await update(updates).catch(async () => {
    for (const line of updates) await update([line]).catch(() => undefined);
  });
  await workspace.shell.write(join(lentFolder(workspace, conversation), 'refs'), refsText(brought));
}

/**
 * Fetches the agent's branch into the workspace, and gives what the workspace's copy is now known to be. That copy
 * stays if it is checked out or has commits of someone else's.
 */
export async function publishBranch(
  workspace: Repository,
  conversation: string,
  agent: Repository,
  published: string | null,
): Promise<string | null> {
  const { shell } = workspace;
  const branch = branchOf(conversation);
  // Also those of its other branches, which `git fetch` does not bring and a removal would delete.
  await addMissingObjects(shell, largeFilesOf(agent), largeFilesOf(workspace), 'copy');
  const tip = await agent.shell.commitOf(`refs/heads/${branch}`);
  if (tip === null || tip === published) return published;
  const theirs = await shell.commitOf(`refs/heads/${branch}`);
  if (theirs !== tip) {
    const quietly = ['--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules'];
    const refspec = `+refs/heads/${branch}:${sideRefOf(conversation)}`;
    await shell.git(
      '-c',
      'protocol.file.allow=always',
      'fetch',
      ...quietly,
      '--no-prune',
      agent.gitDir,
      refspec,
    );
    const mayMove = theirs === null || theirs === published || (await shell.isAncestor(theirs, tip));
    if (!mayMove || (await shell.ask('branch', '--force', '--no-track', branch, tip)) === null)
      return published;
  }
  await shell.ask('update-ref', '-d', sideRefOf(conversation));
  return tip;
}

/** Notices of the commits that a merge of the agent's branch would miss. */
export async function commitsElsewhere(
  { shell }: Repository,
  conversation: string,
  agent: Repository,
): Promise<string[]> {
  const branch = branchOf(conversation);
  const notices: string[] = [];
  if (await shell.commitOf(sideRefOf(conversation)))
    notices.push(
      `The agent's commits are on agent/${branch}, since ${branch} is in use in the workspace or has other commits.`,
    );
  const current = (await currentBranch(agent.shell))?.replace('refs/heads/', '') ?? branch;
  const tip = current === branch ? null : await agent.shell.commitOf('HEAD');
  if (tip && !(await shell.commitOf(tip)))
    notices.push(
      `The agent's commits are on ${current}, which only its worktree has. Ask it to put them on ${branch}.`,
    );
  return notices;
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
