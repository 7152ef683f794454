import { setMaxListeners } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { filter, merge, of } from 'rxjs';
import { Actors, Credentials } from '../../libs/access/index.js';
import { Origins } from '../../libs/api/index.js';
import { DecklogError } from '../../libs/contracts/errors.js';
import { sha256 } from '../../libs/contracts/digest.js';
import { Logger, Process, systemMetadata, type Work } from '../../libs/event-sourcing/index.js';
import { Hosts } from '../../libs/hosts/index.js';
import { ThisServer } from '../../libs/servers/index.js';
import { Settings } from '../../libs/settings/index.js';
import { runningAttempt, TaskDrains, Tasks } from '../../libs/tasks/index.js';
import type { Worker } from '../worker/worker.js';

/** Each try leaves a token in the log. */
const HIRE_AGAIN_MS = 5000;

/**
 * The server's own `cli` worker: an ordinary `service` actor that calls the ordinary routes. It is loaded, and
 * asks for work, only when there is some, so an idle server pays nothing for it.
 */
@Injectable()
export class BuiltInWorker extends Process implements OnApplicationBootstrap {
  /** Only one server can hold a data folder, so no two workers share these. */
  private readonly actor: string;
  private readonly name: string;

  private worker: Worker | undefined;
  private hasResumed = false;
  private working: Promise<void> | undefined;

  constructor(
    private readonly credentials: Credentials,
    private readonly actors: Actors,
    private readonly origins: Origins,
    private readonly tasks: Tasks,
    private readonly hosts: Hosts,
    private readonly drains: TaskDrains,
    server: ThisServer,
    private readonly settings: Settings,
    log: Logger,
  ) {
    super(log);
    // Each attempt listens for the stop.
    setMaxListeners(0, this.stopped);
    const suffix = sha256(server.id).slice(0, 8);
    this.actor = `built-in-worker-${suffix}`;
    this.name = `decklog.built-in.${suffix}`;
  }

  onApplicationBootstrap(): void {
    if (this.settings.worker === 'off') return;
    this.origins.onceListening(() => {
      // An attempt that ends may free a folder for another task.
      const claimable = this.tasks.changes.pipe(filter(({ state }) => !runningAttempt(state)));
      merge(claimable, this.hosts.changes, of(null)).subscribe(() => void this.wake(this.name));
    });
  }

  /** The port is still open, so an attempt that is cut short can say so. */
  override async onModuleDestroy(): Promise<void> {
    this.stop();
    await this.working?.catch(() => undefined);
    await this.worker?.idle();
  }

  protected override workOf(): Work[] {
    const isOwn = (id: string): boolean => runningAttempt(this.tasks.require(id))?.worker === this.name;
    const mustResume =
      !this.hasResumed && this.tasks.withPendingWork().some((id) => this.tasks.find(id) && isOwn(id));
    const isNeeded = mustResume || this.drains.claimable('cli', 1).length > 0;
    return isNeeded ? [{ key: this.name, run: () => (this.working = this.work()) }] : [];
  }

  private async work(): Promise<void> {
    try {
      this.worker ??= await this.hire();
      if (!this.hasResumed) await this.worker.resumeOwnTasks(this.stopped);
      this.hasResumed = true;
      while (await this.worker.takeTask(0, this.stopped));
    } catch (error) {
      // A new token would end the attempts that are under way, which outlast an outage.
      const isRefused =
        error instanceof DecklogError && ['unauthenticated', 'forbidden'].includes(error.code);
      if (isRefused) [this.worker, this.hasResumed] = [undefined, false];
      await delay(HIRE_AGAIN_MS, undefined, { signal: this.stopped }).catch(() => undefined);
      throw error;
    }
  }

  private async hire(): Promise<Worker> {
    const { Worker } = await import('../worker/worker.js');
    const { agentPerformer } = await import('../worker/agent-performer.js');
    return new Worker({
      server: { url: this.origins.localUrl(), token: await this.freshToken() },
      name: this.name,
      performer: agentPerformer,
      slots: this.settings.parallelTasks,
      // No erasure reaches the server's own log, so that gets none of a task's words.
      tell: (news) => {
        const wordless = news.event === 'dropped' ? news : { ...news, title: undefined, problem: undefined };
        this.log.info(wordless, 'The built-in worker has news');
      },
    });
  }

  /** Only hashes are stored, so the token of an earlier start is of no more use. */
  private async freshToken(): Promise<string> {
    const asker = { metadata: systemMetadata('server'), token: null };
    if (!this.actors.find(this.actor))
      return (await this.credentials.create({ id: this.actor, role: 'service' }, asker)).token;
    for (const { id } of this.credentials.tokensOf(this.actor))
      await this.credentials.revokeToken(this.actor, id, asker.metadata);
    return (await this.credentials.issueToken(this.actor, { label: 'Built-in worker' }, asker)).token;
  }
}
