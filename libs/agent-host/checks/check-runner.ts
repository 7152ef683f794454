import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { DecklogError, type CheckOrder, type CheckOutcome } from '../../contracts/index.js';
import type { Checkouts } from '../checkouts/checkouts.js';
import { basicEnvironment } from '../config/seat-environment.js';
import type { HostContext } from '../host-context.js';
import { CheckOutput } from './check-output.js';

/** The codes that `timeout` and a shell give in the same cases. */
const EXIT = { timedOut: 124, notStarted: 126, killed: 137 } as const;
const REMEMBERED_OUTCOMES = 1000;

/** Runs each check of a task, and each set-up command, in a cohort of its own, confined as an agent is, and with none of an agent's keys. */
export class CheckRunner {
  private readonly outcomes = new LRUCache<string, Promise<CheckOutcome>>({ max: REMEMBERED_OUTCOMES });
  private readonly running = new Set<string>();
  private closed = false;

  constructor(
    private readonly checkouts: Checkouts,
    private readonly context: Pick<HostContext, 'dataDir' | 'env' | 'mask' | 'supervisor' | 'log'>,
    private readonly incarnation: string,
  ) {}

  async run(order: CheckOrder): Promise<CheckOutcome> {
    this.requireOpen();
    const running = this.outcomes.get(order.id) ?? this.runOnce(order);
    this.outcomes.set(order.id, running);
    const outcome = await running;
    // A check that the host's own shutdown killed has not failed.
    this.requireOpen();
    return outcome;
  }

  /** Those of an earlier incarnation were ended when the supervisor opened. */
  async end(id: string): Promise<void> {
    await this.context.supervisor.end(this.cohortOf(id));
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.allSettled([...this.running].map((id) => this.end(id)));
  }

  private async runOnce(order: CheckOrder): Promise<CheckOutcome> {
    const { dataDir, mask, log } = this.context;
    const home = join(dataDir, 'checks', encodeURIComponent(order.id));
    const output = new CheckOutput(mask);
    this.running.add(order.id);
    const exit = await this.execute(order, home, output).catch((err: unknown) => {
      if (!(err instanceof DecklogError)) log.error({ err }, 'A check could not be started');
      output.note(
        err instanceof DecklogError ? err.message : "The check could not start. See the host's log.",
      );
      return EXIT.notStarted;
    });
    await this.tidy(order.id, home).catch((err: unknown) =>
      log.error({ err }, 'A check left something behind'),
    );
    this.running.delete(order.id);
    return { exit, output: await output.tail() };
  }

  private async execute(order: CheckOrder, home: string, output: CheckOutput): Promise<number> {
    const cwd = await this.checkouts.folderOf(order.workspace, order.worktree);
    // An earlier incarnation may have left it.
    await rm(home, { recursive: true, force: true });
    await mkdir(home, { recursive: true });
    await this.checkouts.passOnGitSettings(order.workspace, home);
    const launched = await this.context.supervisor.launch({
      cohortRef: this.cohortOf(order.id),
      command: '/bin/sh',
      // One pipe keeps the two streams in the order that they were written.
      args: ['-c', 'exec /bin/sh -c "$0" 2>&1', order.command],
      cwd,
      env: { ...basicEnvironment(this.context.env), HOME: home, TMPDIR: home },
      ownFolders: [home],
    });
    launched.stdin.end();
    output.read(launched.stdout, launched.stderr);

    let timer: NodeJS.Timeout | undefined;
    const timedOut = new Promise<'late'>((resolve) => {
      timer = setTimeout(resolve, order.timeoutSeconds * 1000, 'late');
    });
    const exit = await Promise.race([launched.exitCode, timedOut]);
    clearTimeout(timer);
    if (exit !== 'late') return exit ?? EXIT.killed;
    output.note(`The command was ended after ${order.timeoutSeconds} s.`);
    return EXIT.timedOut;
  }

  /** The folder goes only when the cohort has: a live process could swap it for a link under the removal. */
  private async tidy(id: string, home: string): Promise<void> {
    const { membershipComplete } = await this.context.supervisor.end(this.cohortOf(id));
    if (membershipComplete) await rm(home, { recursive: true, force: true });
  }

  private requireOpen(): void {
    if (this.closed) throw new DecklogError('unavailable', 'The host is stopping.');
  }

  private cohortOf(id: string): string {
    return `${id}.${this.incarnation}.check`;
  }
}
