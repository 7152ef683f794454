import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { DecklogError } from '../../contracts/index.js';
import { withAnySignal } from '../../contracts/outages.js';
import type { HostConfig } from '../config/host-config.js';
import { basicEnvironment } from '../config/seat-environment.js';
import type { HostContext } from '../host-context.js';
import { outsideWorkspaces } from '../host-path.js';
import type { Launched } from '../process-tree/launch.js';
import type { SandboxSpec } from '../sandbox/sandbox.js';
import { GitShell, ShellProcess } from './git-shell.js';

export const GIT_PATIENCE_SECONDS = 60;

/** Gives a shell in a sandbox of its own, which is started by its first command. */
export type OpenShell = (sandbox: SandboxSpec) => GitShell;

/** The host's own git. It runs in the sandbox, since it works on files and links that an agent has made. */
export class HostGit {
  private readonly closing = new AbortController();
  private readonly running = new Set<Promise<unknown>>();
  /** By the list of workspaces, which a reload replaces. */
  private readonly paths = new WeakMap<object, Promise<string>>();

  constructor(
    private readonly context: Pick<HostContext, 'dataDir' | 'env' | 'supervisor' | 'log'>,
    private readonly config: Pick<HostConfig, 'workspaces'>,
  ) {}

  /** Settles only once the shells and all that they started have been ended. They share one home folder. */
  run<Result>(
    work: (open: OpenShell, home: string) => Promise<Result>,
    unwanted?: AbortSignal,
  ): Promise<Result> {
    const signals = [this.closing.signal, ...(unwanted ? [unwanted] : [])];
    const result = withAnySignal(signals, (signal) => this.runInTime(work, signal)).finally(() =>
      this.running.delete(result),
    );
    this.running.add(result);
    return result;
  }

  /** Resolves once what is running now has ended. */
  async settled(): Promise<void> {
    await Promise.allSettled(this.running);
  }

  safePath(): Promise<string> {
    const { workspaces } = this.config;
    const folders = workspaces.map(({ path }) => path);
    const path = this.paths.get(workspaces) ?? outsideWorkspaces(folders, this.context.env.PATH);
    this.paths.set(workspaces, path);
    return path;
  }

  async close(): Promise<void> {
    this.closing.abort(new DecklogError('unavailable', 'The host is stopping.'));
    await this.settled();
  }

  private async runInTime<Result>(
    work: (open: OpenShell, home: string) => Promise<Result>,
    unwanted: AbortSignal,
  ): Promise<Result> {
    const { dataDir, supervisor, log } = this.context;
    const home = join(dataDir, 'git', randomUUID());
    await mkdir(home, { recursive: true });
    const patience = new AbortController();
    const late = new DecklogError('refused', `Git did not finish within ${GIT_PATIENCE_SECONDS} s.`);
    const timer = setTimeout(() => patience.abort(late), GIT_PATIENCE_SECONDS * 1000);
    const signal = AbortSignal.any([patience.signal, unwanted]);
    const trees: string[] = [];
    // Without optional locks, `git status` leaves the index as it is.
    const variables = {
      PATH: await this.safePath(),
      HOME: home,
      TMPDIR: home,
      XDG_CONFIG_HOME: '/dev/null',
      LC_ALL: 'C',
      GIT_OPTIONAL_LOCKS: '0',
      // The sandbox shows a home folder in parts.
      GIT_DISCOVERY_ACROSS_FILESYSTEM: '1',
    };
    const env = { ...basicEnvironment(this.context.env), ...variables };
    const launch = ({ readOnly = [], ...rest }: SandboxSpec): Promise<Launched> => {
      signal.throwIfAborted();
      const cohortRef = `${randomUUID()}.git`;
      const sandbox = { ...rest, readOnly: [...readOnly, join(home, '.gitconfig')] };
      trees.push(cohortRef);
      return supervisor.launch({
        cohortRef,
        cwd: home,
        command: '/bin/sh',
        args: [],
        ownFolders: [home],
        env,
        sandbox,
      });
    };
    try {
      signal.throwIfAborted();
      const cutOff = once(signal, 'abort').then(() => Promise.reject(signal.reason as Error));
      const open: OpenShell = (sandbox) => new GitShell(new ShellProcess(() => launch(sandbox), home));
      return await Promise.race([work(open, home), cutOff]);
    } finally {
      clearTimeout(timer);
      // A combined signal that has a listener is kept until it aborts.
      patience.abort();
      await this.tidy(trees, home).catch((err: unknown) => log.error({ err }, 'Git left something behind'));
    }
  }

  private async tidy(trees: string[], home: string): Promise<void> {
    const { supervisor } = this.context;
    const ends = await Promise.all(trees.map((tree) => supervisor.end(tree)));
    // With no containment nothing is ever proved, and no later attempt would know more.
    if (ends.some((end) => !end.membershipComplete) && supervisor.containment !== 'none') return;
    await Promise.all(trees.map((tree) => supervisor.forget(tree)));
    await rm(home, { recursive: true, force: true });
  }
}
