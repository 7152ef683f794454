import { setImmediate as nextTurn, setTimeout as delay } from 'node:timers/promises';
import { BehaviorSubject, filter, firstValueFrom, throwError, timeout } from 'rxjs';
import { DecklogError } from '../../contracts/index.js';
import type { EventLog, Position, UnreadableEvent } from '../../event-log/index.js';
import { DecisionAssembler } from '../streams/fold.js';
import { DecisionWriter } from './decision-writer.js';
import type { Projection, ReadModelDatabase } from './projection.js';
import { readModelFailure } from './read-model-faults.js';

const MAX_READ_WAIT_MS = 15_000;
const RETRY_DELAY_MS = 1000;

/** Follows the log into the read models, and tells readers how far they have got. */
export class ProjectionRunner {
  private readonly writer: DecisionWriter;
  private readonly position: BehaviorSubject<Position>;
  /** Why the read models stand still, if they do. */
  private hindrance?: DecklogError;
  private projections: Projection[] = [];
  private onFault: (error: unknown) => void = () => undefined;
  private stopping = new AbortController();
  private running: Promise<unknown> = Promise.resolve();
  private nextHead?: Promise<Position>;
  private lastLook: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly log: EventLog,
    private readonly database: ReadModelDatabase,
    onStopped: (event: UnreadableEvent) => void = () => undefined,
  ) {
    this.writer = new DecisionWriter(database, { onCommit: (at) => this.position.next(at), onStopped });
    this.position = new BehaviorSubject(this.writer.checkpoint.position());
  }

  /**
   * Resolves once the read models are level with the log, and rejects if they cannot get there.
   * Faults after that are reported and retried.
   */
  async start(projections: Projection[], onFault: (error: unknown) => void): Promise<void> {
    this.projections = projections;
    this.onFault = onFault;
    const head = await this.log.head();
    const following = this.follow();
    await Promise.race([following, this.whenAt(head)]);
    this.running = this.keepFollowing(following);
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await this.running;
  }

  /** Gives the position at which the read models rest. Until `resume`, who waits for a later one is told why not. */
  async pause(reason: DecklogError): Promise<Position> {
    await this.stop();
    this.standStill(reason);
    return this.position.value;
  }

  resume(): void {
    this.stopping = new AbortController();
    this.running = this.keepFollowing(this.follow());
  }

  /** Unlike `reach`, it waits for as long as it takes. */
  async whenAt(target: Position): Promise<void> {
    await firstValueFrom(this.position.pipe(filter((position) => position >= target)));
  }

  async reach(target: Position): Promise<void> {
    if (this.position.value >= target) return;
    const behind = (): DecklogError =>
      new DecklogError('unavailable', 'The read models are behind the log.', 'Try again shortly.');
    await firstValueFrom(
      this.position.pipe(
        filter((position) => {
          if (position < target && this.hindrance) throw this.hindrance;
          return position >= target;
        }),
        timeout({ first: MAX_READ_WAIT_MS, with: () => throwError(behind) }),
      ),
    );
  }

  /** Read-your-writes: waits for everything that any server had stored when this was called. */
  reachHead(): Promise<Position> {
    // Callers share one look at the head, which is taken after the last of them has asked. One is under way at a time.
    this.nextHead ??= this.lastLook.then(async () => {
      await nextTurn();
      this.nextHead = undefined;
      const look = this.log.head();
      this.lastLook = look.catch(() => undefined);
      const head = await look;
      await this.reach(head);
      return head;
    });
    return this.nextHead;
  }

  private async keepFollowing(first: Promise<void>): Promise<void> {
    const { signal } = this.stopping;
    await first.catch(this.onFault);
    while (await delay(RETRY_DELAY_MS, true, { signal }).catch(() => false))
      await this.follow().catch(this.onFault);
  }

  private async follow(): Promise<void> {
    const assembler = new DecisionAssembler();
    this.hindrance = undefined;
    try {
      for await (const events of this.log.follow(this.position.value, this.stopping.signal)) {
        await this.writer.write(
          this.projections,
          events.flatMap((event) => assembler.add(event) ?? []),
        );
      }
    } catch (error) {
      const failure = readModelFailure(this.database.name, error);
      this.standStill(failure);
      throw failure;
    }
  }

  private standStill(hindrance: DecklogError): void {
    this.hindrance = hindrance;
    // Wakes those who are already waiting.
    this.position.next(this.position.value);
  }
}
