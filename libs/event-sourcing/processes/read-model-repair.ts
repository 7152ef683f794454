import { Mutex } from 'async-mutex';
import { Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import Database from 'better-sqlite3';
import { Subject } from 'rxjs';
import { DecklogError } from '../../contracts/index.js';
import { EventLog, type Position, type StoredEvent, type UnreadableEvent } from '../../event-log/index.js';
import { Logger } from '../logger.js';
import { Projector } from '../projections/projector.js';
import { createReadModels, markDamaged, unmarkDamaged } from '../projections/read-model-database.js';
import { isSound, ReadModelsDamaged } from '../projections/sql.js';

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
  private readonly oneAtATime = new Mutex();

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
    await this.oneAtATime.waitForUnlock();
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

  /**
   * Overwrites the read models with a replay, which leaves out the erased streams. So no projection has to know how to
   * forget one. The server goes on during the replay, and writers wait only while the file is copied.
   */
  renew(): Promise<void> {
    const { projector, eventLog, log, stopping } = this;
    return this.oneAtATime.runExclusive(async () => {
      const replay = {
        end: projector.reached,
        eventLog,
        log,
        signal: stopping.signal,
        stops: projector.stopped.all(),
      };
      await withReplayThrough(replay, async (fresh) => {
        await projector.stop();
        try {
          replay.end = projector.reached;
          await fresh.start();
          await fresh.stop();
          await fresh.database.backup(projector.database.name);
        } finally {
          projector.resume();
        }
      });
      this.repaired.next();
    });
  }

  private begin(damage: ReadModelsDamaged): void {
    if (this.stopping.signal.aborted) return;
    this.repairing ??= this.oneAtATime
      .runExclusive(() => this.repair(damage))
      .catch((err: unknown) => this.giveUp(err));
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

/** SQLite's name for a private file that is deleted when it is closed, or its process dies. */
const TEMPORARY_FILE = '';

interface Replay {
  end: Position;
  eventLog: EventLog;
  log: Logger;
  signal: AbortSignal;
  /** Their streams stop at these even if they have been mended since. */
  stops?: UnreadableEvent[];
}

/** Builds read models as far as a position, in a file of their own that lasts until `use` is done. */
export async function withReplayThrough<Result>(
  replay: Replay,
  use: (replayed: Projector) => Promise<Result>,
): Promise<Result> {
  const database = createReadModels(TEMPORARY_FILE);
  try {
    const projector = new Projector(logAsItStood(replay), database, replay.log);
    await projector.start();
    await projector.stop();
    return await use(projector);
  } finally {
    database.close();
  }
}

/** For reading only. */
function logAsItStood(replay: Replay): EventLog {
  const { eventLog, signal: cancelled, stops = [] } = replay;
  const refuse = (): Promise<never> => Promise.reject(new Error('A replay must not write to the log.'));
  const asItWas = (event: StoredEvent): StoredEvent => {
    const stop = stops.find(({ stream, revision }) => stream === event.stream && revision === event.revision);
    return stop ? { ...event, unreadable: stop.problem } : event;
  };
  return {
    read: (stream, options) => eventLog.read(stream, options),
    head: () => Promise.resolve(replay.end),
    async *follow(after, signal) {
      const { end } = replay;
      for await (const batch of eventLog.follow(after, AbortSignal.any([signal, cancelled]))) {
        yield batch.filter(({ position }) => position <= end).map(asItWas);
        if (batch.some(({ position }) => position >= end)) return;
      }
      cancelled.throwIfAborted();
    },
    append: refuse,
    erase: refuse,
    close: () => Promise.resolve(),
  };
}
