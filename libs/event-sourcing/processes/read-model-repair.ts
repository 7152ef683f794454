import { Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import Database from 'better-sqlite3';
import { Subject } from 'rxjs';
import { DecklogError } from '../../contracts/index.js';
import { EventLog } from '../../event-log/index.js';
import { Logger } from '../logger.js';
import { Projector } from '../projections/projector.js';
import { markDamaged, unmarkDamaged } from '../projections/read-model-database.js';
import { isSound, ReadModelsDamaged } from '../projections/read-model-faults.js';
import { withReplayThrough } from '../projections/replay-aside.js';

/**
 * Rebuilds damaged read models while the server runs, so that agents and sockets live on. The new ones are built
 * aside to the very position at which the old stood and with the same streams stopped, so all
 * that the server holds in memory stays true.
 */
@Injectable()
export class ReadModelRepair implements OnApplicationBootstrap, OnModuleDestroy {
  readonly repaired = new Subject<void>();
  private readonly stopping = new AbortController();
  private repairing?: Promise<void>;

  constructor(
    private readonly projector: Projector,
    private readonly eventLog: EventLog,
    private readonly log: Logger,
  ) {}

  onApplicationBootstrap(): void {
    this.projector.damage.subscribe((damage) => this.begin(damage));
  }

  async onModuleDestroy(): Promise<void> {
    this.stopping.abort();
    await this.repairing;
  }

  /** For damage that another connection met. The server's own may have the page in its cache. */
  examine(): void {
    const reader = new Database(this.projector.database.name, { readonly: true });
    try {
      if (!isSound(reader)) this.begin(new ReadModelsDamaged());
    } finally {
      reader.close();
    }
  }

  private begin(damage: ReadModelsDamaged): void {
    if (this.stopping.signal.aborted) return;
    this.repairing ??= this.repair(damage).catch((err: unknown) => this.giveUp(err));
  }

  private async repair(damage: ReadModelsDamaged): Promise<void> {
    const { projector } = this;
    const file = this.projector.database.name;
    this.log.error({ err: damage }, 'The read models are damaged, and are being rebuilt');
    markDamaged(file);
    const end = await projector.pause(damage);
    const { eventLog, log, stopping } = this;
    await withReplayThrough(
      { end, eventLog, log, signal: stopping.signal, stops: projector.stopped.all() },
      (fresh) => fresh.database.backup(file),
    );
    unmarkDamaged(file);

    projector.resume();
    this.repairing = undefined;
    this.log.info('The read models were rebuilt');
    this.repaired.next();
  }

  private async giveUp(err: unknown): Promise<void> {
    if (this.stopping.signal.aborted) return;
    const problem = 'The read models are damaged, and could not be rebuilt while the server runs.';
    this.log.error({ err }, problem);
    await this.projector.pause(
      new DecklogError('unavailable', problem, 'Restart the server, which rebuilds them.'),
    );
  }
}
