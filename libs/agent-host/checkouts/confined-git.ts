import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { DecklogError } from '../../contracts/index.js';
import { basicEnvironment } from '../config/seat-environment.js';
import type { HostContext } from '../host-context.js';
import { GitSettings } from './git-settings.js';
import { GitShell, ShellProcess } from './git-shell.js';

export const GIT_PATIENCE_SECONDS = 60;

/**
 * An agent can write a repository's settings, and git runs programs that they name, such as filters. So git
 * is confined as an agent is: in a cohort, under its account, with no key and with Decklog's data hidden.
 */
export class ConfinedGit {
  private readonly closing = new AbortController();
  private readonly running = new Set<Promise<unknown>>();

  constructor(private readonly context: Pick<HostContext, 'dataDir' | 'env' | 'supervisor' | 'log'>) {}

  /** Settles only once the shell and all that it started have been ended. */
  in<Result>(
    folder: string,
    work: (shell: GitShell, settings: GitSettings) => Promise<Result>,
    unwanted?: AbortSignal,
  ): Promise<Result> {
    const result = this.run(folder, work, [this.closing.signal, ...(unwanted ? [unwanted] : [])]);
    const settled: Promise<unknown> = Promise.allSettled([result]).then(() => this.running.delete(settled));
    this.running.add(settled);
    return result;
  }

  async close(): Promise<void> {
    this.closing.abort(new DecklogError('unavailable', 'The host is stopping.'));
    await Promise.all(this.running);
  }

  private async run<Result>(
    cwd: string,
    work: (shell: GitShell, settings: GitSettings) => Promise<Result>,
    signals: AbortSignal[],
  ): Promise<Result> {
    const { dataDir, env, supervisor, log } = this.context;
    const cohortRef = `${randomUUID()}.git`;
    const home = join(dataDir, 'git', cohortRef);
    await mkdir(home, { recursive: true });
    const patience = new AbortController();
    const late = new DecklogError('refused', `Git did not finish within ${GIT_PATIENCE_SECONDS} s.`);
    const timer = setTimeout(() => patience.abort(late), GIT_PATIENCE_SECONDS * 1000);
    const signal = AbortSignal.any([patience.signal, ...signals]);
    try {
      const settings = await GitSettings.read(cwd, env);
      await settings.writeTo(home);
      const launched = await supervisor.launch({
        ...{ cohortRef, cwd, command: '/bin/sh', args: [], ownFolders: [home] },
        // Without optional locks, `git status` leaves the index as it is.
        env: { ...basicEnvironment(env), HOME: home, TMPDIR: home, LC_ALL: 'C', GIT_OPTIONAL_LOCKS: '0' },
      });
      const shell = new GitShell(new ShellProcess(launched, home));
      signal.throwIfAborted();
      const cutOff = once(signal, 'abort').then(() => Promise.reject(signal.reason as Error));
      return await Promise.race([work(shell, settings), cutOff]);
    } finally {
      clearTimeout(timer);
      // A combined signal that has a listener is kept until it aborts.
      patience.abort();
      await this.tidy(cohortRef, home).catch((err: unknown) =>
        log.error({ err }, 'Git left something behind'),
      );
    }
  }

  private async tidy(cohortRef: string, home: string): Promise<void> {
    const { supervisor } = this.context;
    const { membershipComplete } = await supervisor.end(cohortRef);
    // With no containment nothing is ever proved, and no later attempt would know more.
    if (!membershipComplete && supervisor.containment !== 'none') return;
    await supervisor.forget(cohortRef);
    await rm(home, { recursive: true, force: true });
  }
}
