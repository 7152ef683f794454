// The only git that holds a credential, and so the only one outside the sandbox. It works in a new, empty repository
// that reads the workspace's objects, so no setting, hook or filter of the workspace or of an agent applies to it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { DecklogError } from '../../contracts/index.js';
import type { Remote } from '../config/host-config.js';
import { basicLogin } from '../config/workspace-secrets.js';
import { accountHome } from '../sandbox/toolchains.js';
import { linesOf, quoteBytes } from '../checkouts/git-shell.js';

/** Decklog's own secrets, and what would lead git to another repository or have it print its requests. */
const WITHHELD_VARIABLES = /^(DECKLOG_|GIT_(?!SSH|SSL_|ASKPASS|CONFIG_))/;
export const NO_LOGIN = "the host's login is missing or was refused.";
const LOGIN_REFUSED = /could not read (Username|Password)|Authentication failed|Permission denied \(/;
const SETTINGS = {
  ...{ 'core.hooksPath': '/dev/null', 'core.fsmonitor': 'false', 'safe.directory': '*' },
  ...{ 'gc.auto': '0', 'maintenance.auto': 'false', 'lfs.locksverify': 'false', 'lfs.storage': 'lfs' },
  // Otherwise git would start in the workspace's repository, to list its refs.
  'core.alternateRefsCommand': 'true',
  ...{ 'http.lowSpeedLimit': '1', 'http.lowSpeedTime': '60' },
};

/** What git must know of a workspace's repository, to send and ask for only what is missing. */
export interface Holdings {
  commonDir: string;
  format: string;
  /** In the form of `packed-refs`, in bytes. */
  refs: string;
  shallow: string;
  isPartial: boolean;
}

export class RemoteGit {
  private readonly env: NodeJS.ProcessEnv;

  constructor(
    readonly folder: string,
    private readonly remote: Remote,
    private readonly holdings: Holdings,
    hostEnv: NodeJS.ProcessEnv,
    private readonly signal: AbortSignal,
  ) {
    const { url, login } = remote;
    const settings = Object.entries({
      ...SETTINGS,
      'remote.origin.url': url,
      ...(holdings.isPartial && {
        'remote.origin.promisor': 'true',
        'remote.origin.partialCloneFilter': 'blob:none',
      }),
      // A header would follow a redirect to any host.
      ...(login && {
        'credential.helper': '',
        [`http.${url}.followRedirects`]: 'false',
        [`http.${url}.extraHeader`]: `Authorization: Basic ${basicLogin(login)}`,
        // Where Git LFS goes.
        [`http.${url.replace(/(\.git)?\/?$/, '.git')}.extraHeader`]: `Authorization: Basic ${basicLogin(login)}`,
      }),
    });
    this.env = {
      ...Object.fromEntries(Object.entries(hostEnv).filter(([name]) => !WITHHELD_VARIABLES.test(name))),
      ...{ HOME: accountHome(hostEnv), LC_ALL: 'C', GIT_DIR: folder, GIT_TERMINAL_PROMPT: '0' },
      ...(login && { GIT_ASKPASS: '' }),
      GIT_ALLOW_PROTOCOL: 'http:https:ssh:git:file',
      // Any account can read a process's arguments, and only this one its environment.
      GIT_CONFIG_PARAMETERS: settings.map((pair) => pair.map(quoteBytes).join('=')).join(' '),
    };
  }

  async init(): Promise<void> {
    const { commonDir, format, refs, shallow } = this.holdings;
    await mkdir(join(this.folder, 'lfs'), { recursive: true, mode: 0o700 });
    await this.git([
      'init',
      '--quiet',
      '--bare',
      '--template=',
      `--object-format=${format}`,
      '--initial-branch=decklog/none',
    ]);
    await writeFile(join(this.folder, 'objects/info/alternates'), `${join(commonDir, 'objects')}\n`);
    await writeFile(join(this.folder, 'packed-refs'), refs, 'latin1');
    if (shallow) await writeFile(join(this.folder, 'shallow'), shallow, 'latin1');
  }

  /** The ids of the refs with these full names, which may end in a star, and the remote's default branch. */
  async list(names: string[]): Promise<{ ids: Map<string, string>; head?: string }> {
    const listed = await this.git(['ls-remote', '--symref', 'origin', 'HEAD', ...names]);
    // Git also lists a ref whose name only ends in one of them.
    const isWanted = (name: string): boolean =>
      names.some((each) => (each.endsWith('*') ? name.startsWith(each.slice(0, -1)) : name === each));
    const rows = linesOf(listed).map((line) => /^(\w+)\t([^^]+)$/.exec(line) ?? []);
    const ids = new Map(
      rows.filter(([, , name = '']) => isWanted(name)).map(([, id = '', name = '']) => [name, id]),
    );
    return { ids, head: /^ref: (\S+)\tHEAD$/m.exec(listed)?.[1] };
  }

  /** Says whether it had to fetch. What is new is then in its own folder. */
  async fetch(ids: Iterable<string>): Promise<boolean> {
    const known = new Set(this.holdings.refs.match(/^\w+/gm));
    const wanted = [...new Set(ids)].filter((id) => !known.has(id));
    const flags = ['--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules', '--stdin'];
    if (wanted.length > 0) await this.git(['fetch', ...flags, 'origin'], `${wanted.join('\n')}\n`);
    return wanted.length > 0;
  }

  async fetchLargeFiles(commit: string): Promise<void> {
    await this.git(['lfs', 'fetch', 'origin', commit]);
  }

  /** The hook that would do this is never run. */
  async pushLargeFiles(commit: string): Promise<void> {
    await symlink(join(this.holdings.commonDir, 'lfs/objects'), join(this.folder, 'lfs/objects'));
    await this.git(['lfs', 'push', 'origin', commit]);
  }

  /** It fails unless the branch is still at `expected`, or is still missing. */
  async push(commit: string, branch: string, expected = ''): Promise<void> {
    const flags = ['--quiet', '--no-verify', '--no-follow-tags', '--no-signed', '--recurse-submodules=no'];
    await this.git([
      'push',
      ...flags,
      `--force-with-lease=${branch}:${expected}`,
      'origin',
      `${commit}:${branch}`,
    ]);
  }

  private async git(args: string[], input = ''): Promise<string> {
    const { folder, env, signal } = this;
    signal.throwIfAborted();
    // In a session of its own, ssh has no terminal to ask at, and git's helpers can be ended with it.
    const child = spawn('git', args, { cwd: folder, env, detached: true });
    const end = (): void => {
      try {
        if (child.pid) process.kill(-child.pid, 'SIGKILL');
      } catch {
        // It has ended by itself.
      }
    };
    signal.addEventListener('abort', end);
    child.stdin.on('error', () => undefined).end(input);
    const [output, complaint] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, 'close'),
    ]).finally(() => signal.removeEventListener('abort', end));
    signal.throwIfAborted();
    if (child.exitCode === 0) return output;
    throw this.refusal(args.includes('push') ? 'push to' : 'fetch from', complaint);
  }

  private refusal(action: string, complaint: string): DecklogError {
    const { url, login } = this.remote;
    const failure = `Git could not ${action} ${url}:`;
    if (LOGIN_REFUSED.test(complaint)) {
      const remedy = login
        ? "Check the forge's token, or the login in the workspace's URL."
        : 'Give the account that runs Decklog a login that needs no typing, or give the workspace a forge and its token.';
      return new DecklogError('refused', `${failure} ${NO_LOGIN}`, remedy);
    }
    const lines = linesOf(complaint).filter(
      (line) => !/^(hint:|To |error: failed to push|remote:\s*$)/.test(line),
    );
    return new DecklogError('refused', `${failure} ${lines.join(' ').replace(/\s+/g, ' ')}`);
  }
}
