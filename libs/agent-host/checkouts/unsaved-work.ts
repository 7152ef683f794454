import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { UnsavedWork } from '../../contracts/index.js';
import { commitsBeyond, commitsMadeIn } from './base-commit.js';
import { broughtRefs } from './branches.js';
import { decoded, linesOf, recordsOf, type GitShell } from './git-shell.js';
import type { Loan } from './lending.js';
import { innerRepositoryAt, objectsOf, ScratchObjects, type Repository } from './repository.js';
import { scanFiles } from './write-tree.js';

const LEFT_DETACHED = /^checkout: moving from ([\da-f]{40,64}) to /;

/**
 * All that would be lost with the agent's repository, which is null if its folder has gone. Work on its branch is
 * saved once it is in one of the targets. Any other commit is saved by being anywhere in the workspace, or pushed.
 */
export async function unsavedWork(
  loan: Loan,
  agent: Repository | null,
  targets: string[],
): Promise<UnsavedWork> {
  const { workspace, branch, sideRef } = loan;
  const objects = await ScratchObjects.open(workspace.shell, [objectsOf(workspace)]);
  const shell = objects.shellOf(workspace);
  const own = await (agent ?? workspace).shell.commitsOf([
    `refs/heads/${branch}`,
    ...(agent ? [] : [sideRef]),
  ]);
  if (agent) await objects.add(objectsOf(agent));
  const unmerged = new Set(await unmergedOf(shell, own, targets, targets));
  if (!agent) return { uncommittedFiles: 0, unmergedCommits: unmerged.size };

  const checkouts = await checkoutsOf(agent);
  const safe = [
    ...(await broughtRefs(loan)).values(),
    ...linesOf(await workspace.shell.git('rev-parse', '--branches', '--tags', '--remotes')),
    ...linesOf(await agent.shell.git('rev-parse', '--remotes')),
  ];
  for (const commit of await unmergedOf(shell, await tipsOf(agent.shell, checkouts), safe, targets))
    unmerged.add(commit);
  for (const commit of await stashesIn(agent.shell, agent.gitDir)) unmerged.add(commit);

  let uncommittedFiles = 0;
  const inner = new Set(await submoduleRepositories(agent));
  // The list grows as submodules are found.
  for (const checkout of checkouts) {
    const { changed, untracked, submodules } = await scanFiles(checkout, checkout.shell);
    uncommittedFiles += changed.length + untracked.length;
    for (const path of submodules) {
      const folder = join(checkout.top, decoded(path));
      const submodule = await innerRepositoryAt(agent.shell, folder);
      if (submodule) {
        checkouts.push(submodule);
        inner.add(submodule.gitDir);
      } else {
        // Git never looks into the folder of a submodule that is not checked out.
        uncommittedFiles += (await readdir(folder).catch(() => [])).length;
      }
    }
  }
  const ownSubmodules = inner.size > 0 ? await submoduleRepositories(workspace) : [];
  for (const gitDir of inner)
    for (const commit of await unsavedInSubmodule(agent.shell, gitDir, ownSubmodules)) unmerged.add(commit);
  return { uncommittedFiles, unmergedCommits: unmerged.size };
}

/** Its own, and those that the agent has added with `git worktree`. */
async function checkoutsOf(agent: Repository): Promise<Repository[]> {
  const checkouts = [agent];
  if (!existsSync(join(agent.gitDir, 'worktrees'))) return checkouts;
  const listed = linesOf(decoded(await agent.shell.git('worktree', 'list', '--porcelain')));
  for (const line of listed.filter((each) => each.startsWith('worktree ')).slice(1)) {
    const found = await innerRepositoryAt(agent.shell, line.slice('worktree '.length));
    if (found) checkouts.push(found);
  }
  return checkouts;
}

/** What was amended or rebased away was given up. A commit that was left behind on a detached HEAD was not. */
async function tipsOf(
  repository: GitShell,
  checkouts: Pick<Repository, 'shell' | 'gitDir'>[],
): Promise<string[]> {
  const tips = linesOf(await repository.git('rev-parse', '--branches', '--tags'));
  for (const { shell, gitDir } of checkouts) {
    tips.push(...linesOf(await shell.commitOf('HEAD')));
    for (const entry of linesOf(await shell.read(join(gitDir, 'logs/HEAD'))))
      tips.push(...(LEFT_DETACHED.exec(entry.slice(entry.indexOf('\t') + 1))?.slice(1) ?? []));
  }
  return tips;
}

/** Also those that a merge or rebase under way has made by itself. */
async function stashesIn(shell: GitShell, gitDir: string): Promise<string[]> {
  const stashes = linesOf(await shell.ask('rev-list', '--walk-reflogs', 'refs/stash', '--'));
  for (const file of ['rebase-merge/autostash', 'rebase-apply/autostash', 'MERGE_AUTOSTASH'])
    stashes.push(...linesOf(await shell.read(join(gitDir, file))));
  return stashes;
}

/** The commits of the tips that the safe ones lack, unless merging the tip into a target would change nothing. */
async function unmergedOf(
  shell: GitShell,
  tips: string[],
  safe: string[],
  targets: string[],
): Promise<string[]> {
  const commits: string[] = [];
  const known = new Set(safe);
  for (const tip of new Set(tips.filter((each) => !known.has(each)))) {
    const outside = await commitsBeyond(shell, [tip], [...known]);
    if (outside.length > 0 && !(await isSquashedIn(shell, tip, targets))) commits.push(...outside);
  }
  return commits;
}

/** A git older than 2.38 cannot tell, and the work then counts as unmerged. */
async function isSquashedIn(shell: GitShell, tip: string, targets: string[]): Promise<boolean> {
  for (const target of new Set(targets)) {
    const merged = await shell.ask('merge-tree', '--write-tree', target, tip);
    if (merged === (await shell.git('rev-parse', `${target}^{tree}`))) return true;
  }
  return false;
}

/** A submodule's repository stays when its files are removed, and may then still hold commits. */
async function submoduleRepositories({ shell, gitDir }: Repository): Promise<string[]> {
  const modules = join(gitDir, 'modules');
  if (!existsSync(modules)) return [];
  const found = recordsOf(await shell.sh`find ${modules} -type d -name objects -prune -print0`);
  return found.map((path) => dirname(decoded(path))).filter((folder) => existsSync(join(folder, 'HEAD')));
}

/** Commits that were made there, are still in use, and are neither pushed nor in a submodule of the workspace. */
async function unsavedInSubmodule(outer: GitShell, gitDir: string, elsewhere: string[]): Promise<string[]> {
  const at = (folder: string): GitShell => outer.with({ GIT_DIR: folder, GIT_WORK_TREE: folder });
  const shell = at(gitDir);
  const made = new Set(await commitsMadeIn(shell));
  const safe = linesOf(await shell.git('rev-parse', '--remotes'));
  for (const folder of elsewhere)
    for (const commit of made) if (await at(folder).commitOf(commit)) safe.push(commit);
  const inUse = await commitsBeyond(shell, await tipsOf(shell, [{ shell, gitDir }]), safe);
  return [...inUse.filter((commit) => made.has(commit)), ...(await stashesIn(shell, gitDir))];
}
