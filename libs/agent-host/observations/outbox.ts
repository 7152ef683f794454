import type { Logger } from 'pino';
import {
  splitText,
  type HostServer,
  type NumberedObservation,
  type Observation,
  type ObservationOf,
} from '../../contracts/index.js';

export const MAX_UNACKNOWLEDGED = 256;

/** Numbers the observations of one run, and knows how many the server has yet to store. */
export class Outbox {
  private count = 0;
  private readonly unacknowledged = new Set<Promise<void>>();
  private readonly merger = new DeltaMerger((observation) => this.send(observation));
  private held: Observation[] | null = null;
  private released: Promise<void> = Promise.resolve();

  constructor(
    private readonly address: Omit<NumberedObservation, 'number' | 'observation'>,
    private readonly server: Pick<HostServer, 'observe'>,
    private readonly log: Logger,
  ) {}

  readonly emit = (observation: Observation): void => this.merger.push(observation);

  readonly setWatched = (watched: boolean): void => this.merger.setWatched(watched);

  /** Unlike `emit`, it waits while the harness is held. */
  emitUnlessHeld(observation: Observation): void {
    if (this.held) this.held.push(observation);
    else this.emit(observation);
  }

  holdUntil(done: Promise<void>): Promise<void> {
    this.held ??= [];
    return (this.released = done.then(() => this.release()));
  }

  release(): void {
    for (const observation of this.held ?? []) this.emit(observation);
    this.held = null;
  }

  get full(): boolean {
    return this.unacknowledged.size + (this.held?.length ?? 0) >= MAX_UNACKNOWLEDGED;
  }

  async drained(): Promise<void> {
    if (this.held) await this.released;
    this.merger.flush();
    await Promise.all(this.unacknowledged);
  }

  private send(observation: Observation): void {
    const number = ++this.count;
    const stored: Promise<void> = this.server
      .observe({ number, observation, ...this.address })
      .catch((err: unknown) =>
        this.log.error({ err, number, type: observation.type }, 'An observation was refused'),
      )
      .finally(() => this.unacknowledged.delete(stored));
    this.unacknowledged.add(stored);
  }
}

/** Each update costs an event in the log. This leaves 40 ms to store it, if text is to be shown within 100. */
export const MERGE_WINDOW_MS = 60;
/** For text that nobody is reading, and for a command's output, which goes on far longer than a model speaks. */
export const LONG_MERGE_WINDOW_MS = 1000;

type Delta = ObservationOf<'text-streamed' | 'tool-output-streamed'>;

/** Joins neighbouring deltas, so that a fast model costs few appends. Nothing ever overtakes a waiting delta. */
export class DeltaMerger {
  private waiting: Delta | null = null;
  private timer: NodeJS.Timeout | undefined;
  private streamingMessage: string | null = null;
  private watched = true;

  constructor(private readonly send: (observation: Observation) => void) {}

  push(observation: Observation): void {
    if (observation.type !== 'text-streamed' && observation.type !== 'tool-output-streamed') {
      this.flush();
      this.send(observation);
    } else if (this.waiting && continues(this.waiting, observation)) {
      this.waiting.text += observation.text;
    } else {
      this.flush();
      this.waiting = { ...observation };
      const windowMs =
        observation.type === 'text-streamed' && this.watched ? MERGE_WINDOW_MS : LONG_MERGE_WINDOW_MS;
      if (observation.message === this.streamingMessage)
        this.timer = setTimeout(() => this.flush(), windowMs);
      else this.flush();
      this.streamingMessage = observation.message;
    }
  }

  setWatched(watched: boolean): void {
    this.watched = watched;
    if (watched) this.flush();
  }

  flush(): void {
    const delta = this.waiting;
    if (!delta) return;
    clearTimeout(this.timer);
    this.waiting = null;
    for (const [index, text] of splitText(delta.text).entries()) {
      const isRest = index > 0 && delta.type === 'tool-output-streamed';
      this.send(isRest ? { ...delta, text, mode: 'append' } : { ...delta, text });
    }
  }
}

function continues(first: Delta, next: Delta): boolean {
  if (first.message !== next.message) return false;
  if (next.type === 'tool-output-streamed') return next.mode === 'append';
  return first.type === 'text-streamed' && first.block === next.block;
}
