import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { stripVTControlCharacters } from 'node:util';
import { LRUCache } from 'lru-cache';
import { DecklogError, type CheckOrder, type CheckOutcome } from '../../contracts/index.js';
import { asLastLines, RESULT_LIMITS } from '../../contracts/tasks/index.js';
import type { Checkouts } from '../checkouts/checkouts.js';
import { basicEnvironment } from '../config/seat-environment.js';
import type { HostContext } from '../host-context.js';
import type { SecretMask } from '../observations/secret-mask.js';
import type { Launched } from '../process-tree/launch.js';
import { nameOf, type Connection } from '../sandbox/proxy.js';
import type { SandboxSpec } from '../sandbox/sandbox.js';
import { combine } from '../sandbox/settings.js';
import { cacheFolder, furnishHome } from '../sandbox/toolchains.js';

/** The codes that `timeout` and a shell give in the same cases. */
const EXIT = { timedOut: 124, notStarted: 126, killed: 137 } as const;
const REMEMBERED_OUTCOMES = 1000;

/** Runs each check of a task, and each set-up command, in a sandbox like an agent's, with none of an agent's keys. */
export class CheckRunner {
  private readonly outcomes = new LRUCache<string, Promise<CheckOutcome>>({ max: REMEMBERED_OUTCOMES });
  private readonly running = new Map<string, CheckOrder>();
  private readonly unwanted = new Set<string>();
  private closed = false;

  constructor(
    private readonly checkouts: Checkouts,
    private readonly context: Pick<HostContext, 'dataDir' | 'env' | 'mask' | 'supervisor' | 'log'>,
    private readonly incarnation: string,
  ) {}

  async run(order: CheckOrder, { openNetwork = false } = {}): Promise<CheckOutcome> {
    this.requireOpen();
    const running = this.outcomes.get(order.id) ?? this.runOnce(order, openNetwork);
    this.outcomes.set(order.id, running);
    const outcome = await running;
    // A check that the host's own shutdown killed has not failed.
    this.requireOpen();
    return outcome;
  }

  /** Those of an earlier incarnation were ended when the supervisor opened. */
  async end(id: string): Promise<void> {
    if (this.running.has(id)) this.unwanted.add(id);
    await this.context.supervisor.end(this.treeOf(id));
  }

  /** Resolves once they have let go of that worktree. */
  async endIn(worktree: string): Promise<void> {
    const there = [...this.running.values()].filter((order) => order.worktree === worktree);
    for (const { id } of there) {
      await this.end(id);
      await this.outcomes.get(id);
    }
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.allSettled([...this.running.keys()].map((id) => this.end(id)));
  }

  private async runOnce(order: CheckOrder, openNetwork: boolean): Promise<CheckOutcome> {
    const { dataDir, mask, log } = this.context;
    const home = join(dataDir, 'checks', encodeURIComponent(order.id));
    const output = new CheckOutput(mask);
    this.running.set(order.id, order);
    const exit = await this.execute(order, openNetwork, home, output).catch((err: unknown) => {
      if (!(err instanceof DecklogError)) log.error({ err }, 'A check could not be started');
      output.note(
        err instanceof DecklogError ? err.message : "The check could not start. See the host's log.",
      );
      return EXIT.notStarted;
    });
    await this.tidy(order.id, home).catch((err: unknown) =>
      log.error({ err }, 'A check left something behind'),
    );
    const notice = await this.checkouts.guards.release(this.treeOf(order.id));
    if (notice) output.note(notice);
    this.running.delete(order.id);
    this.unwanted.delete(order.id);
    return { exit, output: await output.tail(exit) };
  }

  private async execute(
    order: CheckOrder,
    openNetwork: boolean,
    home: string,
    output: CheckOutput,
  ): Promise<number> {
    const { dataDir, env, supervisor } = this.context;
    const { workspace, worktree, conversation = worktree } = order;
    supervisor.requireIsolation();
    const cwd = await this.checkouts.folderOf(workspace, worktree);
    // An earlier incarnation may have left it.
    await rm(home, { recursive: true, force: true });
    await mkdir(home, { recursive: true });
    await this.checkouts.passOnGitSettings(workspace, home);
    const cache = conversation ? cacheFolder(dataDir, conversation) : join(home, '.caches');
    await furnishHome(home, cache, env);
    const launched = await supervisor.launch({
      cohortRef: this.treeOf(order.id),
      command: '/bin/sh',
      // One pipe keeps the two streams in the order that they were written.
      args: ['-c', 'exec /bin/sh -c "$0" 2>&1', order.command],
      cwd,
      env: { ...basicEnvironment(env), HOME: home, TMPDIR: home },
      ownFolders: [home, cache],
      sandbox: await this.planSandbox(order, openNetwork),
    });
    launched.stdin.end();
    output.read(launched);
    // It was ended before it had a process.
    if (this.unwanted.has(order.id)) return EXIT.killed;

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

  /** There is nobody to ask, so a host that is not listed is refused. */
  private async planSandbox(
    { id, workspace, worktree }: CheckOrder,
    openNetwork: boolean,
  ): Promise<SandboxSpec> {
    const configured = await this.checkouts.requireWorkspace(workspace);
    const { hosts, ...files } = combine(
      await this.checkouts.guards.admit(this.treeOf(id), configured, worktree),
      configured.sandbox,
      { hosts: openNetwork ? ['*'] : [] },
    );
    const logged = new Set<string>();
    const admit = (connection: Connection): boolean => {
      const [host, isAdmitted] = [nameOf(connection), connection.listedAs !== undefined];
      if (!logged.has(host)) this.context.log.info({ check: id, host, isAdmitted }, 'A check wanted a host');
      logged.add(host);
      return isAdmitted;
    };
    return { ...files, network: { hosts, admit } };
  }

  /** The folder goes only when the processes have: a live process could swap it for a link under the removal. */
  private async tidy(id: string, home: string): Promise<void> {
    const { membershipComplete } = await this.context.supervisor.end(this.treeOf(id));
    if (membershipComplete) await rm(home, { recursive: true, force: true });
  }

  private requireOpen(): void {
    if (this.closed) throw new DecklogError('unavailable', 'The host is stopping.');
  }

  private treeOf(id: string): string {
    return `${id}.${this.incarnation}.check`;
  }
}

/** Far more than is shown, since colour codes are dropped only at the end. */
const KEPT_CODE_UNITS = 64 * 1024;
/** Where processes cannot all be found, one may live on and hold the pipe open. */
const MAX_DRAIN_MS = 2000;

/** Keeps the end of what a check prints, in bounded memory. */
export class CheckOutput {
  private text = '';
  private lastWord = '';
  private pipes: Readable[] = [];
  private sandbox: Launched['sandbox'];

  constructor(private readonly mask: SecretMask) {}

  read({ stdout, stderr, sandbox }: Launched): void {
    this.sandbox = sandbox;
    this.pipes = [stdout, stderr];
    for (const pipe of this.pipes) {
      pipe.setEncoding('utf8').on('data', (more: string) => {
        this.text = this.mask.text(this.text + more).slice(-KEPT_CODE_UNITS);
      });
    }
  }

  /** The host's own word on how the check ended, which follows the output. */
  note(sentence: string): void {
    this.lastWord = `${this.lastWord}\n${sentence}`.trim();
  }

  /** For a check whose processes have been ended. */
  async tail(exit: number): Promise<string> {
    const signal = AbortSignal.timeout(MAX_DRAIN_MS);
    await Promise.allSettled(this.pipes.map((pipe) => finished(pipe, { signal, writable: false })));
    for (const pipe of this.pipes) pipe.destroy();
    const reasons = this.sandbox?.explain(exit === 0 ? '' : this.text) ?? [];
    const plain = stripVTControlCharacters([this.text, ...reasons, this.lastWord].filter(Boolean).join('\n'));
    return asLastLines(this.mask.text(plain), RESULT_LIMITS.output);
  }
}
