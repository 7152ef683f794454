import { setImmediate as nextTurn } from 'node:timers/promises';
import {
  BehaviorSubject,
  filter,
  firstValueFrom,
  fromEvent,
  NEVER,
  takeUntil,
  throwError,
  timeout,
} from 'rxjs';
import { DecklogError } from '../../contracts/index.js';
import { BEFORE_FIRST_EVENT, EventLog, type Position } from '../../event-log/index.js';

const MAX_READ_WAIT_MS = 15_000;

/** How far the projections have got, and the one place where anything waits for them. */
export abstract class Progress {
  protected readonly position = new BehaviorSubject(BEFORE_FIRST_EVENT);
  /** Why the read models stand still, if they do. */
  protected hindrance?: DecklogError;
  private onWait?: () => void;
  private nextHead?: Promise<Position>;
  private lastLook: Promise<unknown> = Promise.resolve();

  constructor(protected readonly eventLog: EventLog) {}

  get reached(): Position {
    return this.position.value;
  }

  get isAwaited(): boolean {
    return this.position.observed;
  }

  /** Resolves when somebody begins to wait. A later call takes the place of this one. */
  nextWait(): Promise<void> {
    return new Promise((resolve) => (this.onWait = resolve));
  }

  /** Unlike `reach`, it waits for as long as it takes. */
  async whenAt(target: Position, signal?: AbortSignal): Promise<void> {
    if (this.position.value >= target) return;
    this.onWait?.();
    const reached = this.position.pipe(filter((position) => position >= target));
    await firstValueFrom(reached.pipe(takeUntil(signal ? fromEvent(signal, 'abort') : NEVER)), {
      defaultValue: null,
    });
  }

  async reach(target: Position): Promise<void> {
    if (this.position.value >= target) return;
    this.onWait?.();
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

  /** Waits for everything that any server had stored when this was called. */
  reachHead(): Promise<Position> {
    // Callers share one look at the head, which is taken after the last of them has asked. One is under way at a time.
    this.nextHead ??= this.lastLook.then(async () => {
      await nextTurn();
      this.nextHead = undefined;
      const look = this.eventLog.head();
      this.lastLook = look.catch(() => undefined);
      const head = await look;
      await this.reach(head);
      return head;
    });
    return this.nextHead;
  }

  protected standStill(hindrance: DecklogError): void {
    this.hindrance = hindrance;
    // Wakes those who are already waiting.
    this.position.next(this.position.value);
  }
}
