// Version 0.1 made worktrees with `git worktree`, which keeps their state in the workspace's repository.
import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { decoded, gitCommand, linesOf, recordsOf, type GitShell } from './git-shell.js';
import type { Repository } from './repository.js';

interface LinkedState {
  /** The folder in which git keeps it. */
  folder: string;
  /** The `.git` that git expects, which differs if the worktrees have been moved or are those of a backup. */
  gitFile: string;
}

export async function findLinkedState(
  { shell, commonDir }: Repository,
  top: string,
): Promise<LinkedState | null> {
  if (!existsSync(join(commonDir, 'worktrees'))) return null;
  const ending = join('/', basename(dirname(top)), basename(top), '.git');
  const [found] = linesOf(decoded(await shell.sh`grep -lF ${ending} ${commonDir}/worktrees/*/gitdir || :`));
  if (!found) return null;
  const folder = dirname(found);
  return { folder, gitFile: resolve(folder, decoded(await shell.read(found)).trimEnd()) };
}

/** Copies its HEAD, index, reflog and whatever merge or rebase is under way. Each submodule takes in its repository. */
export async function copyLinkedState(
  shell: GitShell,
  { folder }: LinkedState,
  top: string,
  gitDir: string,
): Promise<void> {
  const linked = shell.at(top).with({ GIT_DIR: folder, GIT_WORK_TREE: top });
  const each = ['submodule', '--quiet', 'foreach', '--recursive', `printf '%s\\0' "$PWD"`];
  for (const submodule of recordsOf(decoded((await linked.ask(...each)) ?? ''))) {
    const takeIn = [
      `from=$(${gitCommand('rev-parse', '--absolute-git-dir')}) && rm -rf .git.new && cp -Rp "$from" .git.new`,
      `rm -rf .git.new/modules && { git config -f .git.new/config --unset core.worktree || :; }`,
      'rm .git && mv .git.new .git',
    ];
    await shell.at(submodule).must(`[ -d .git ] || { ${takeIn.join(' && ')}; }`);
  }
  await shell.at(gitDir).sh`cp -Rp ${folder}/. . && rm -f commondir gitdir locked config.worktree`;
}

/** All worktrees shared one list of stashes. Those that were made on the branch are copied, oldest first. */
export async function copyStashes(workspace: GitShell, agent: GitShell, branch: string): Promise<void> {
  const mine = ['-E', `--grep-reflog=^(WIP on|On) ${branch}:`];
  const stashes = await workspace.ask(
    'log',
    '--walk-reflogs',
    ...mine,
    '--format=%H %gs',
    'refs/stash',
    '--',
  );
  for (const stash of linesOf(stashes).reverse()) {
    const [commit = '', ...words] = decoded(stash).split(' ');
    await agent.git('stash', 'store', '-m', words.join(' '), commit);
  }
}

/** Until then git takes the branch to be checked out. The state stays while a worktree anywhere uses it. */
export async function dropLinkedState({ shell }: Repository, linked: LinkedState | null): Promise<void> {
  if (linked) await shell.sh`[ -f ${linked.gitFile} ] || rm -rf ${linked.folder}`;
}
