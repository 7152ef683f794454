import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { DecklogError, type LandingOrder, type Preparation } from '../../contracts/index.js';
import { FETCH } from '../checkouts/branches.js';
import { decoded, gitCommand, GitShell, linesOf, recordsOf } from '../checkouts/git-shell.js';
import { innerRepositoryAt, type Repository } from '../checkouts/repository.js';
import { changedEntries, GITLINK } from '../checkouts/trees.js';
import { Worktree } from '../checkouts/worktree.js';
import { changedPaths, scanFiles } from '../checkouts/write-tree.js';

const MAX_BROUGHT = 1000;
/** In the agent's repository, only while the workspace fetches from it. */
const WORK_REF = 'refs/decklog/work';
const UNFINISHED = ['rebase-merge', 'rebase-apply', 'sequencer'];

export type CommitTerms = Pick<LandingOrder, 'author' | 'at' | 'text'>;

/** Makes, in the workspace's repository, the commit that the base would become, or a remote's base that is at `fetched`. */
export async function prepare(
  worktree: Worktree,
  order: LandingOrder,
  fetched?: string,
): Promise<Preparation> {
  const { shell } = worktree.workspace;
  const { base, onto } = await baseOf(worktree, fetched);
  const work = order.work ?? (await commitWork(worktree, order, onto));
  const { tree, conflicts } = await merge(shell, onto, work);
  if (conflicts) return { outcome: 'conflict', base, onto, paths: conflicts };
  if (tree === (await treeOf(shell, onto))) return { outcome: 'nothing', base, onto };

  const others = linesOf(await shell.git('rev-list', `--max-count=${MAX_BROUGHT}`, work, `^${onto}`, '--'));
  // The agent's commits keep their ids, under a merge that has the person and the trailer.
  const isOnlyOurs = others.length === 1 && (await objectOf(shell, work)).endsWith(order.text);
  const brings = order.squash || isOnlyOurs ? [] : others;
  const commit = await commitTree(shell, tree, brings.length > 0 ? [onto, work] : [onto], order);
  return { outcome: 'ready', base, onto, work, commit, object: await objectOf(shell, commit), brings };
}

/** Whether the agent's files are just those of the commit. */
export async function holdsOnly(agent: Repository, commit: string): Promise<boolean> {
  return (await treeOfFiles(agent)) === (await treeOf(agent.shell, commit));
}

async function baseOf(
  { workspace, note }: Worktree,
  fetched?: string,
): Promise<{ base: string; onto: string }> {
  const name = note?.target ?? (await workspace.shell.currentBranch());
  if (!name)
    throw new DecklogError(
      'refused',
      'The work began on no branch, and the workspace is on none.',
      'Check out the branch that it is meant for.',
    );
  const [base, onto] = [name.replace('refs/heads/', ''), await workspace.shell.commitOf(fetched ?? name)];
  if (!onto) throw new DecklogError('refused', `The branch ${base}, on which the work began, is gone.`);
  return { base, onto };
}

/** The agent's branch and index stay as they are, so that a landing that fails has changed nothing. */
export async function commitWork(worktree: Worktree, order: CommitTerms, onto: string): Promise<string> {
  await worktree.bring();
  const agent = await worktree.open();
  const { shell, gitDir } = agent;
  if (
    UNFINISHED.some((name) => existsSync(join(gitDir, name))) ||
    (await shell.git('ls-files', '--unmerged'))
  )
    throw new DecklogError(
      'refused',
      'A merge or a rebase is unfinished in the worktree.',
      'Ask the agent to finish or abort it.',
    );
  const [tree, parents] = [await treeOfFiles(agent), await shell.commitsOf(['HEAD', 'MERGE_HEAD'])];
  const [head = ''] = parents;
  const isCommitted = parents.length === 1 && tree === (await treeOf(shell, head));
  const work = isCommitted ? head : await commitTree(shell, tree, parents, order);
  await requireSubmodulesPushed(agent, (await shell.ask('merge-base', onto, work)) ?? onto, work);

  await worktree.publish();
  await shell.git('update-ref', '--no-deref', WORK_REF, work);
  await worktree.workspace.shell.git('-c', 'fetch.fsckObjects=true', ...FETCH, gitDir, WORK_REF);
  await shell.git('update-ref', '-d', WORK_REF);
  return work;
}

/** What `git add --all` would give, without looking into repositories whose settings the agent may have written. */
async function treeOfFiles(agent: Repository): Promise<string> {
  const scan = await scanFiles(agent, agent.shell);
  const [{ index }, { present, deleted }] = [scan, changedPaths(scan)];
  await index.feed(deleted, 'update-index', '-z', '--force-remove', '--stdin');
  await index.feed(present, 'update-index', '-z', '--add', '--remove', '--replace', '--stdin');
  return index.git('write-tree');
}

/** A repository inside the folder lands as the id of its commit, which is of no use if only the worktree has that. */
async function requireSubmodulesPushed(
  { shell, top }: Repository,
  from: string,
  work: string,
): Promise<void> {
  for (const { path, before, after } of await changedEntries(shell, from, work)) {
    if (after?.mode !== GITLINK) continue;
    const name = decoded(path);
    const listed = [
      'config',
      '--blob',
      `${work}:.gitmodules`,
      '--fixed-value',
      '--get-regexp',
      '\\.path$',
      name,
    ];
    if (before?.mode !== GITLINK && !(await shell.ask(...listed)))
      throw new DecklogError(
        'refused',
        `${name} is a repository of its own, whose files would not land.`,
        'Ask the agent to delete its .git, or to list it in .gitignore.',
      );
    const inner = await innerRepositoryAt(shell, join(top, name));
    if (await inner?.shell.ask('rev-list', '--max-count=1', after.id, '--not', '--remotes', '--'))
      throw new DecklogError('refused', `The submodule ${name} is at a commit that has not been pushed.`);
  }
}

/** It needs no checkout, and takes its merge drivers and attributes from the workspace. */
export async function merge(
  shell: GitShell,
  onto: string,
  work: string,
): Promise<{ tree: string; conflicts?: string[] }> {
  if (await shell.isAncestor(onto, work)) return { tree: await treeOf(shell, work) };
  const command = gitCommand('merge-tree', '--write-tree', '-z', '--name-only', '--no-messages', onto, work);
  const output = await shell.must(
    `${command} || case $? in 1) printf 'conflict\\0';; 129) echo 'To merge, the host needs git 2.38.' >&2; false;; *) false;; esac`,
  );
  const [tree = '', ...rest] = recordsOf(output);
  if (rest.length === 0 && tree === 'conflict')
    throw new DecklogError('refused', 'Git could not merge the work.');
  return { tree, ...(rest.length > 0 && { conflicts: rest.slice(0, -1).map(decoded) }) };
}

/** The same order gives the same commit. */
export function commitTree(
  shell: GitShell,
  tree: string,
  parents: string[],
  { author, at, text }: CommitTerms,
): Promise<string> {
  const person = {
    NAME: author.name,
    EMAIL: author.email,
    DATE: `@${Math.floor(Date.parse(at) / 1000)} +0000`,
  };
  const variables = ['AUTHOR', 'COMMITTER'].flatMap((role) =>
    Object.entries(person).map(([part, value]) => [`GIT_${role}_${part}`, value] as const),
  );
  const options = ['--no-gpg-sign', '-m', text, ...parents.flatMap((parent) => ['-p', parent])];
  return shell
    .with(Object.fromEntries(variables))
    .git('-c', 'i18n.commitEncoding=UTF-8', 'commit-tree', ...options, tree);
}

function treeOf(shell: GitShell, commit: string): Promise<string> {
  return shell.git('rev-parse', '--verify', `${commit}^{tree}`);
}

async function objectOf(shell: GitShell, commit: string): Promise<string> {
  return decoded(await shell.must(gitCommand('cat-file', 'commit', commit)));
}
