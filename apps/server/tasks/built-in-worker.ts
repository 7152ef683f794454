import type { Server } from 'node:http';
import { Inject, Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { Logger } from 'pino';
import { sha256 } from '../../../libs/contracts/digest.js';
import type { ServerRef } from '../../../libs/fleet/index.js';
import { isClaimable, runningAttempt } from '../../../libs/tasks/index.js';
import type { Worker } from '../../worker/worker.js';
import { Actors } from '../access/actors.js';
import { Origins } from '../access/origins.js';
import { systemMetadata } from '../access/system-metadata.js';
import { Drains } from '../hosting/drains.js';
import { LOGGER, SERVER, SETTINGS } from '../startup/resources.js';
import type { Settings } from '../startup/settings.js';
import { ReadModels } from '../storage/read-models.js';

const RETRY_DELAY_MS = 5000;

/**
 * The server's own `cli` worker: an ordinary `service` actor that calls the ordinary routes. It is loaded, and
 * asks for work, only when there is some, so an idle server pays nothing for it.
 */
@Injectable()
export class BuiltInWorker implements OnApplicationBootstrap, OnModuleDestroy {
  /** Only one server can hold a data folder, so no two workers share these. */
  private readonly actor: string;
  private readonly name: string;
  private readonly stopping = new AbortController();
  private worker: Worker | undefined;
  private working: Promise<void> | undefined;

  constructor(
    private readonly actors: Actors,
    private readonly origins: Origins,
    private readonly readModels: ReadModels,
    private readonly drains: Drains,
    private readonly http: HttpAdapterHost,
    @Inject(SERVER) server: ServerRef,
    @Inject(SETTINGS) private readonly settings: Settings,
    @Inject(LOGGER) private readonly log: Logger,
  ) {
    const suffix = sha256(server.id).slice(0, 8);
    this.actor = `built-in-worker-${suffix}`;
    this.name = `decklog.built-in.${suffix}`;
  }

  onApplicationBootstrap(): void {
    if (this.settings.worker === 'off') return;
    (this.http.httpAdapter.getHttpServer() as Server).once('listening', () => {
      const { tasks } = this.readModels;
      tasks.projection.changes.subscribe(({ task }) => {
        if (isClaimable(task)) this.wakeIfNeeded();
      });
      this.readModels.hosts.projection.changes.subscribe(() => this.wakeIfNeeded());
      const attempts = tasks
        .wakeful()
        .flatMap((id) => tasks.latest(id) ?? [])
        .map(runningAttempt);
      if (attempts.some((attempt) => attempt?.worker === this.name)) this.wake();
      else this.wakeIfNeeded();
    });
  }

  /** The port is still open, so an attempt that is cut short can say so. */
  async onModuleDestroy(): Promise<void> {
    this.stopping.abort();
    await this.working;
  }

  private wakeIfNeeded(): void {
    if (!this.stopping.signal.aborted && this.drains.claimable('cli', 1).length > 0) this.wake();
  }

  private wake(): void {
    this.working ??= this.work().then(
      () => this.rest(0),
      (err: unknown) => {
        this.log.warn({ err }, 'The built-in worker failed, and will try again');
        this.worker = undefined;
        this.rest(RETRY_DELAY_MS);
      },
    );
  }

  /** A task may have come in between the worker's last claim and now. */
  private rest(delayMs: number): void {
    this.working = undefined;
    setTimeout(() => this.wakeIfNeeded(), delayMs).unref();
  }

  private async work(): Promise<void> {
    const { signal } = this.stopping;
    if (!this.worker) {
      this.worker = await this.hire();
      await this.worker.resumeOwnTasks(signal);
    }
    while (await this.worker.workOnce(0, signal));
  }

  private async hire(): Promise<Worker> {
    const { Worker } = await import('../../worker/worker.js');
    const { agentPerformer } = await import('../../worker/agent-performer.js');
    return new Worker({
      server: { url: this.origins.localUrl(), token: await this.freshToken() },
      name: this.name,
      performer: agentPerformer,
      tell: (news) => this.log.info(news, 'The built-in worker has news'),
    });
  }

  /** Only hashes are stored, so the token of an earlier start is of no more use. */
  private async freshToken(): Promise<string> {
    const metadata = systemMetadata('server');
    if (!this.readModels.actors.latest(this.actor))
      return (await this.actors.create({ id: this.actor, role: 'service' }, metadata)).token;
    for (const { id } of this.actors.tokensOf(this.actor))
      await this.actors.revokeToken(this.actor, id, metadata);
    return (await this.actors.issueToken(this.actor, 'Built-in worker', metadata)).token;
  }
}
