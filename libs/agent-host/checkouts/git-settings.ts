import { execFile } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';
import { mkdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { DecklogError } from '../../contracts/index.js';
import { systemFirst } from '../host-path.js';
import { causeOf } from '../observations/secret-mask.js';
import { isInside, physicalPath } from '../paths.js';
import { hasCode } from '../process-tree/process-table.js';
import { accountHome } from '../sandbox/toolchains.js';

const run = promisify(execFile);
const PATIENCE_MS = 10_000;

/** Who commits, and how git sees files. Credentials, hooks and signing are never among them. */
const PASSED_ON = anyOf(
  /(user|author|committer)\.(name|email|useconfigonly)/,
  /core\.(autocrlf|eol|safecrlf|checkroundtripencoding|whitespace|symlinks|precomposeunicode)/,
  /filter\..+\.(clean|smudge|process|required)/,
  /diff\..+\.(binary|xfuncname)|merge\.(renormalize|.+\.(driver|recursive))/,
  /i18n\.\w+|init\.defaultbranch|pull\.(rebase|ff)|safe\.directory|protocol\.file\.allow/,
  /lfs\.(fetchinclude|fetchexclude|skipdownloaderrors)/,
);
/** Where a repository's history, submodules and large files come from. */
const SOURCES = anyOf(
  /remote\..+\.(url|pushurl|fetch|promisor|partialclonefilter)/,
  /branch\..+\.(remote|merge)|submodule\..+\.url|lfs\.url/,
);
/** The settings that name a file of patterns, with the name that git looks for otherwise. */
const PATTERN_FILES = { 'core.excludesfile': 'ignore', 'core.attributesfile': 'attributes' };
const IDENTITY_VARIABLES = {
  GIT_AUTHOR_NAME: 'author.name',
  GIT_AUTHOR_EMAIL: 'author.email',
  GIT_COMMITTER_NAME: 'committer.name',
  GIT_COMMITTER_EMAIL: 'committer.email',
};
/** Git would fail at these: it notes an upstream in the repository's settings, and `gc` locks others' worktrees. */
const IN_SANDBOX = [
  { key: 'branch.autosetupmerge', value: 'false' },
  { key: 'gc.auto', value: '0' },
];
const COMMAND = /^(filter|merge)\./;
const SCRIPT = /\.(sh|py|[cm]?js|rb|pl)$/;
const HOME_IN_COMMAND = /(?<=^|\s)~(?=\/)|\$HOME\b|\$\{HOME\}/g;
const LOGIN_IN_URL = /(?<=^https?:\/\/)[^/]*@/i;

interface Setting {
  /** Whether it is from the repository's own file, which an agent may have written. */
  isLocal: boolean;
  key: string;
  value: string;
  /** The file that has it, as a path from the top of the checkout. */
  file?: string;
}

/** Git's settings in a workspace, as the account that runs Decklog has them there, with every include resolved. */
export class GitSettings {
  constructor(
    private readonly settings: Setting[],
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  /** It runs outside the sandbox, since it must read the account's home. It starts no program. */
  static async read(workspace: string, hostEnv: NodeJS.ProcessEnv): Promise<GitSettings> {
    const isForGit = ([name]: [string, unknown]): boolean => /^(XDG_CONFIG_HOME|GIT_CONFIG_.*)$/.test(name);
    const env = {
      ...Object.fromEntries(Object.entries(hostEnv).filter(isForGit)),
      HOME: accountHome(hostEnv),
      PATH: systemFirst(hostEnv.PATH),
    };
    const args = ['-c', 'safe.directory=*', 'config', '--list', '--show-scope', '--show-origin', '-z'];
    const { stdout } = await run('git', args, { cwd: workspace, env, timeout: PATIENCE_MS }).catch(
      (cause: unknown) => {
        if (hasCode(cause, 'ENOENT')) return { stdout: '' };
        throw new DecklogError('refused', `Git's settings cannot be read: ${causeOf(cause)}`);
      },
    );
    const listed = [...stdout.matchAll(/([^\0]*)\0(?:file:)?([^\0]*)\0([^\0\n]*)(?:\n([^\0]*))?\0/g)]
      .filter(([, scope, , key]) => scope !== 'command' || key !== 'safe.directory')
      .map(([, scope = '', file, key = '', value = 'true']) => ({
        isLocal: /local|worktree/.test(scope),
        key,
        value,
        file,
      }));
    const fromVariables = (keys: Record<string, string>): Setting[] =>
      Object.entries(keys).flatMap(([name, key]) => {
        const value = hostEnv[name];
        return value ? [{ isLocal: false, key, value }] : [];
      });
    const all = [...fromVariables({ EMAIL: 'user.email' }), ...listed, ...fromVariables(IDENTITY_VARIABLES)];
    return new GitSettings(all, hostEnv);
  }

  /** Makes git see files from a new, empty home folder as it does from the account's. */
  async writeTo(home: string, isSandboxed = false): Promise<void> {
    const settings = [...this.passedOn(), ...(isSandboxed ? IN_SANDBOX : [])];
    for (const [key, name] of Object.entries(PATTERN_FILES))
      settings.push({ key, value: await this.passOnPatterns(key, name, home) });
    await writeFile(join(home, '.gitconfig'), configText(settings), { flag: 'wx' });
  }

  /** For a repository that is made from the workspace. They hold for a person who runs git there too. */
  forOwnRepository(): string {
    const sources = this.settings
      .filter(({ isLocal, key }) => isLocal && SOURCES.test(key))
      .map(({ key, value }) => ({ key, value: value.replace(LOGIN_IN_URL, '') }));
    const files = this.settings.filter(({ isLocal, key }) => isLocal && key in PATTERN_FILES);
    return configText([...this.passedOn(), ...sources, ...files]);
  }

  /** What a sandbox must show for the settings to work: the repository's lists of patterns, and the programs of filters. */
  namedFiles(): string[] {
    const lists = this.settings.filter(({ isLocal, key }) => isLocal && key in PATTERN_FILES);
    const commands = this.passedOn().filter(({ key }) => COMMAND.test(key));
    const programs = commands.flatMap(({ value }) =>
      value
        .split(/[\s'"]+/)
        .filter(Boolean)
        .filter((word, index) => index === 0 || SCRIPT.test(word)),
    );
    const paths = [...lists.map(({ value }) => this.expanded(value)), ...programs];
    return paths.filter((path) => path.startsWith('/') && existsSync(path) && statSync(path).isFile());
  }

  isPartialClone(): boolean {
    return this.valuesOf(/^remote\..+\.promisor$/).length > 0;
  }

  localSources(): string[] {
    const urls = this.isPartialClone() ? this.valuesOf(/^remote\..+\.url$/) : [];
    return urls.map((url) => url.replace(/^file:\/\//, '')).filter((url) => url.startsWith('/'));
  }

  hasWorktreeConfig(): boolean {
    return this.valuesOf(/^extensions\.worktreeconfig$/).length > 0;
  }

  /** Whether the repository is bare, or names the folder of its files, as a submodule's does. */
  isApartFromFiles(): boolean {
    return this.valuesOf(/^core\.worktree$/).length > 0 || this.valuesOf(/^core\.bare$/).includes('true');
  }

  hookFolders(top: string): string[] {
    return this.valuesOf(/^core\.hookspath$/).map((value) => resolve(top, this.expanded(value)));
  }

  includedFiles(top: string): string[] {
    return this.settings
      .filter(({ key }) => /^include(if\..+)?\.path$/.test(key))
      .map(({ value, file = '' }) => resolve(top, dirname(file), this.expanded(value)));
  }

  private valuesOf(keys: RegExp): string[] {
    return this.settings.filter(({ key }) => keys.test(key)).map(({ value }) => value);
  }

  private expanded(path: string): string {
    return path.replace(/^~(?=\/)/, () => accountHome(this.env));
  }

  private passedOn(): Pick<Setting, 'key' | 'value'>[] {
    return this.settings
      .filter(({ key }) => PASSED_ON.test(key))
      .map(({ key, value }) => ({
        key,
        value: COMMAND.test(key) ? value.replace(HOME_IN_COMMAND, () => accountHome(this.env)) : value,
      }));
  }

  /** Gives the path by which git will find the file. */
  private async passOnPatterns(key: string, name: string, home: string): Promise<string> {
    const usual = join(this.env.XDG_CONFIG_HOME || join(accountHome(this.env), '.config'), 'git', name);
    const { isLocal = false, value = usual } = this.settings.findLast((each) => each.key === key) ?? {};
    const path = this.expanded(value);
    if (isLocal) {
      // A link and not a copy, or an agent could name a file that only the host may read.
      const link = resolve(home, value.slice(2));
      if (path !== value && isInside(await physicalPath(home), await physicalPath(dirname(link)))) {
        await mkdir(dirname(link), { recursive: true });
        await symlink(path, link);
      }
      return value;
    }
    if (!path.startsWith('/')) return value;
    const copy = join(home, `.git-${name}`);
    // Git, too, passes over a file that it cannot read.
    await writeFile(copy, await readFile(path).catch(() => ''), { flag: 'wx' });
    return copy;
  }
}

export function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(`^(${patterns.map(({ source }) => source).join('|')})$`);
}

export function configText(settings: Pick<Setting, 'key' | 'value'>[]): string {
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  return settings
    .map(({ key, value }) => {
      const [, section, subsection, name] = /^([^.]*)(?:\.(.*))?\.([^.]*)$/.exec(key) ?? [];
      const heading = subsection === undefined ? section : `${section} ${quoted(subsection)}`;
      return `[${heading}]\n\t${name} = ${quoted(value)}\n`;
    })
    .join('');
}
