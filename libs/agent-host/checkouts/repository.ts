import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { DecklogError } from '../../contracts/index.js';
import { decoded, encoded, linesOf, quoteBytes, type GitShell } from './git-shell.js';

const PLACES = [
  ...['rev-parse', '--show-object-format', '--path-format=absolute'],
  ...['--show-toplevel', '--git-dir', '--git-common-dir', '--show-prefix'],
];

/** A checkout and the folders of its repository. The paths are physical. */
export interface Repository {
  /** At the top of the checkout. */
  shell: GitShell;
  format: string;
  top: string;
  gitDir: string;
  /** The same as `gitDir`, unless the checkout is one that `git worktree` made. */
  commonDir: string;
  /** The way from the top to where it was looked for: empty, or ending in a slash. */
  prefix: string;
}

/** The top of the repository that a folder may be in. It runs nothing, so a workspace without git costs nothing. */
export async function topAbove(path: string): Promise<string | null> {
  let folder = await realpath(path).catch(() => '/');
  while (!existsSync(join(folder, '.git'))) {
    if (folder === dirname(folder)) return null;
    folder = dirname(folder);
  }
  return folder;
}

/** The repository that holds the shell's folder. */
export async function openRepository(shell: GitShell): Promise<Repository> {
  const places = decoded(await shell.git(...PLACES)).split('\n');
  const [format = '', top = '', gitDir = '', commonDir = '', prefix = '', ...more] = places;
  if (more.length > 0) throw new DecklogError('refused', "The repository's path has a line break in it.");
  return { shell: shell.at(top), format, top, gitDir, commonDir, prefix };
}

/** The repository whose top this folder is, if any: an empty submodule has none. */
export async function repositoryAt(shell: GitShell, folder: string): Promise<Repository | null> {
  if (!existsSync(join(folder, '.git'))) return null;
  const found = await openRepository(shell.at(folder)).catch(() => null);
  return found?.top === (await realpath(folder)) ? found : null;
}

/** One inside a checkout, whose settings an agent may have written. Its own filters are off, and it fetches nothing. */
export async function innerRepositoryAt(shell: GitShell, folder: string): Promise<Repository | null> {
  const found = await repositoryAt(shell, folder);
  if (!found) return null;
  const filters = await found.shell.ask(
    'config',
    '--show-scope',
    '--name-only',
    '--get-regexp',
    '^filter\\.',
  );
  const own = linesOf(filters).flatMap((line) => /^(?:local|worktree)\t(.*)/s.exec(line)?.[1] ?? []);
  const off = decoded(own.map((key) => `${quoteBytes(key)}=''`).join(' '));
  return { ...found, shell: found.shell.with({ GIT_CONFIG_PARAMETERS: off, GIT_ALLOW_PROTOCOL: '' }) };
}

/** What Decklog keeps for a conversation in the workspace's repository. No push, clone or `gc` sees it. */
export function keptFolder(commonDir: string, conversation: string, part = ''): string {
  return join(commonDir, 'decklog', encodeURIComponent(conversation), part);
}

/** Lets git read the objects of several repositories at once, and add to none of them. */
export class ScratchObjects {
  private readonly sources = new Set<string>();

  private constructor(
    private readonly shell: GitShell,
    readonly folder: string,
  ) {}

  static async open(shell: GitShell, sources: string[]): Promise<ScratchObjects> {
    const scratch = new ScratchObjects(shell, shell.scratchPath());
    await shell.sh`mkdir -p ${scratch.folder}/info`;
    await scratch.add(...sources);
    return scratch;
  }

  async add(...folders: string[]): Promise<void> {
    for (const folder of folders) if (existsSync(folder)) this.sources.add(folder);
    await this.shell.write(join(this.folder, 'info/alternates'), encoded([...this.sources, ''].join('\n')));
  }

  /** Unlike `shellOf`, its filters can reach the large files that the repository keeps. */
  checkingOutIn({ shell }: Repository): GitShell {
    return shell.with({ GIT_OBJECT_DIRECTORY: this.folder, GIT_NO_LAZY_FETCH: '1' });
  }

  shellOf({ shell }: Repository): GitShell {
    return shell.with({
      GIT_OBJECT_DIRECTORY: this.folder,
      // A partial clone would ask its remote for each object that a snapshot leaves out.
      GIT_NO_LAZY_FETCH: '1',
      // Git LFS would keep a copy of each file that it is shown, for good.
      ...{ GIT_CONFIG_COUNT: '2', GIT_CONFIG_KEY_0: 'lfs.storage', GIT_CONFIG_VALUE_0: `${this.folder}.lfs` },
      ...{ GIT_CONFIG_KEY_1: 'core.looseCompression', GIT_CONFIG_VALUE_1: '0' },
    });
  }
}

export function objectsOf({ commonDir }: Repository): string {
  return join(commonDir, 'objects');
}
