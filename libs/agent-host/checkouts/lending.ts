import { dirname, join, resolve } from 'node:path';
import { DecklogError } from '../../contracts/index.js';
import type { GitSettings } from './git-settings.js';
import { decoded, encoded, linesOf, quote, type GitShell } from './git-shell.js';
import { objectsOf, type Repository } from './repository.js';

/** A loose object, a pack, or a file of Git LFS. None ever changes once it has this name. */
const OBJECT_FILE = /^\.\/(([\da-f]{2}\/){1,2}[\da-f]{38,64}|pack\/[a-z]+-[\da-f]+\.(pack|idx|promisor))$/;
const MAX_PASSES = 5;
export const SETTINGS_FILE = 'workspace.config';

/** What a worktree has from its workspace. */
export interface Loan {
  workspace: Repository;
  settings: GitSettings;
  /** The folder in the workspace's repository that holds what is lent. */
  lent: string;
  branch: string;
  /** Where the workspace gets the agent's branch when its own copy cannot be moved. */
  sideRef: string;
}

/**
 * The agent's repository borrows hard links to the workspace's objects, and not the objects where they lie.
 * They take no room until `git gc` drops the originals, and then they stay.
 */
export async function lendObjects({ workspace, lent }: Loan): Promise<void> {
  const { shell } = workspace;
  const [from, to] = [objectsOf(workspace), join(lent, 'objects')];
  await shell.sh`mkdir -p ${to}/info`;
  const further = linesOf(decoded(await shell.read(join(from, 'info/alternates'))));
  const absolute = further.map((line) => `${/^[#"]/.test(line) ? line : resolve(from, line)}\n`);
  await shell.write(join(to, 'info/alternates'), encoded(absolute.join('')));
  // Git LFS looks for its files beside the objects that a repository borrows. Without them it downloads.
  await shell.sh`ln -sfn ../../../lfs ${lent}/lfs || :`;
  await addMissingObjects(shell, from, to, 'link');
}

/** Points the agent's repository at the lent objects, and gives it the workspace's settings and patterns. */
export async function lendSettings(
  { workspace, lent, settings }: Loan,
  agent: GitShell,
  gitDir: string,
): Promise<void> {
  const { shell, commonDir } = workspace;
  await shell.sh`mkdir -p ${lent}`;
  await agent.sh`mkdir -p ${gitDir}/info`;
  await agent.write(join(gitDir, 'objects/info/alternates'), encoded(`${join(lent, 'objects')}\n`));
  // It is read-only while an agent works there, and a new file in its place would not be.
  const file = join(gitDir, SETTINGS_FILE);
  await agent.sh`[ -e ${file} -a ! -w ${file} ] || printf %s ${settings.forOwnRepository()} > ${file}`;
  for (const name of ['info/exclude', 'info/attributes', 'shallow']) {
    const copy = join(lent, name.replace('/', '-'));
    const [theirs, earlier] = [await shell.read(join(commonDir, name)), await shell.read(copy)];
    if (theirs === earlier) continue;
    const known = new Set([...linesOf(theirs), ...linesOf(earlier)]);
    const own = linesOf(await agent.read(join(gitDir, name))).filter((line) => !known.has(line));
    await agent.write(join(gitDir, name), [...linesOf(theirs), ...own, ''].join('\n'));
    await shell.write(copy, theirs);
  }
}

/** It goes on until nothing is missing, since a `git gc` may move objects from one file to another meanwhile. */
export async function addMissingObjects(
  shell: GitShell,
  from: string,
  to: string,
  how: 'link' | 'copy',
): Promise<void> {
  const filesIn = async (folder: string): Promise<string[]> =>
    linesOf(await shell.sh`! cd ${folder} || find . -type f || :`);
  let failure: unknown = new DecklogError('refused', "The repository's objects keep changing.", 'Try again.');
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const there = new Set(await filesIn(to));
    const byFolder = new Map<string, string[]>();
    for (const file of await filesIn(from)) {
      if (there.has(file) || !OBJECT_FILE.test(file)) continue;
      const folder = quote(join(to, dirname(file)));
      byFolder.set(folder, [...(byFolder.get(folder) ?? []), file]);
    }
    if (byFolder.size === 0) return;
    const steps = [...byFolder].map(([folder, names]) => {
      const files = names.join(' ');
      // Linux lets no account link to a file of another that it cannot write.
      const copy = `for f in ${files}; do cp -f $f ${folder}/part && mv -f ${folder}/part ${folder}/\${f##*/} || exit; done`;
      return how === 'link' ? `ln ${files} ${folder} || ${copy}` : copy;
    });
    const command = [`mkdir -p ${[...byFolder.keys()].join(' ')}`, ...steps].join('\n');
    await shell
      .at(from)
      .must(command)
      .catch((error: unknown) => (failure = error));
  }
  throw failure;
}
