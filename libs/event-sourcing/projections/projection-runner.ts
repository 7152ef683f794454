import { setTimeout as delay } from 'node:timers/promises';
import { BehaviorSubject, filter, firstValueFrom, throwError, timeout } from 'rxjs';
import { DecklogError } from '../../contracts/index.js';
import type { EventLog, Position } from '../../event-log/index.js';
import { DecisionAssembler, type StoredDecision } from '../streams/fold.js';
import { Checkpoint } from './checkpoint.js';
import type { Projection, ProjectionUpdate, ReadModelDatabase } from './projection.js';

const MAX_READ_WAIT_MS = 15_000;
const RETRY_DELAY_MS = 1000;

/** Follows the log into the read models. Rows and checkpoint commit together, so no decision is applied twice. */
export class ProjectionRunner {
  private readonly checkpoint: Checkpoint;
  private readonly position: BehaviorSubject<Position>;
  private readonly stopping = new AbortController();
  private running: Promise<void> = Promise.resolve();

  constructor(
    private readonly log: EventLog,
    private readonly database: ReadModelDatabase,
  ) {
    this.checkpoint = new Checkpoint(database);
    this.position = new BehaviorSubject(this.checkpoint.position());
  }

  /**
   * Resolves once the read models are level with the log, and rejects if they cannot get there.
   * Faults after that are reported and retried.
   */
  async start(projections: Projection[], onFault: (error: unknown) => void): Promise<void> {
    const head = await this.log.head();
    const following = this.follow(projections);
    await Promise.race([
      following,
      firstValueFrom(this.position.pipe(filter((position) => position >= head))),
    ]);
    this.running = this.keepFollowing(following, projections, onFault);
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await this.running;
  }

  async reach(target: Position): Promise<void> {
    if (this.position.value >= target) return;
    const behind = (): DecklogError =>
      new DecklogError('unavailable', 'The read models are behind the log.', 'Try again shortly.');
    await firstValueFrom(
      this.position.pipe(
        filter((position) => position >= target),
        timeout({ first: MAX_READ_WAIT_MS, with: () => throwError(behind) }),
      ),
    );
  }

  /** Read-your-writes: waits for everything that any server had stored when this was called. */
  async reachHead(): Promise<Position> {
    const head = await this.log.head();
    await this.reach(head);
    return head;
  }

  private async keepFollowing(
    first: Promise<void>,
    projections: Projection[],
    onFault: (error: unknown) => void,
  ): Promise<void> {
    await first.catch(onFault);
    while (!this.stopping.signal.aborted) {
      await delay(RETRY_DELAY_MS);
      await this.follow(projections).catch(onFault);
    }
  }

  private async follow(projections: Projection[]): Promise<void> {
    const assembler = new DecisionAssembler();
    for await (const events of this.log.follow(this.position.value, this.stopping.signal)) {
      await this.commit(
        projections,
        events.flatMap((event) => assembler.add(event) ?? []),
      );
    }
  }

  private async commit(projections: Projection[], decisions: StoredDecision[]): Promise<void> {
    const last = decisions.at(-1)?.last;
    if (!last) return;
    const updates: ProjectionUpdate[] = await Promise.all(
      projections.map((projection) => projection.prepare(decisions)),
    );
    this.database.transaction(() => {
      for (const update of updates) update.write();
      this.checkpoint.moveTo(last);
    })();
    for (const update of updates) update.publish();
    this.position.next(last.position);
  }
}
