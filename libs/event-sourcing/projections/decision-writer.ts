import {
  LOG_FORMAT,
  NewerLog,
  requireReadable,
  UnreadableEvent,
  type Position,
  type StoredEvent,
} from '../../event-log/index.js';
import type { StoredDecision } from '../streams/fold.js';
import { Checkpoint } from './checkpoint.js';
import type { Projection, ProjectionUpdate, ReadModelDatabase } from './projection.js';
import { isStorageFault } from './read-model-faults.js';
import { StoppedStreams } from './stopped-streams.js';

interface Listener {
  onCommit(position: Position): void;
  onStopped(event: UnreadableEvent): void;
}

/** Rows and checkpoint commit together, so no decision is applied twice. One that cannot be applied stops its stream. */
export class DecisionWriter {
  readonly checkpoint: Checkpoint;
  private readonly stopped: StoppedStreams;
  private readonly commitThrough: (last: StoredEvent, write: () => void) => void;

  constructor(
    database: ReadModelDatabase,
    private readonly listener: Listener,
  ) {
    this.checkpoint = new Checkpoint(database);
    this.stopped = StoppedStreams.of(database);
    this.commitThrough = database.transaction((last: StoredEvent, write: () => void) => {
      write();
      this.checkpoint.moveTo(last);
    });
  }

  async write(projections: Projection[], decisions: StoredDecision[]): Promise<void> {
    const last = decisions.at(-1)?.last;
    if (!last) return;
    let updates: ProjectionUpdate[];
    try {
      const running = decisions.filter((decision) => this.isToBeApplied(decision));
      updates = await Promise.all(projections.map((projection) => projection.prepare(running)));
      this.commitThrough(last, () => {
        for (const update of updates) update.write();
      });
    } catch (error) {
      if (isStorageFault(error)) throw error;
      // Nothing of the batch was kept. Taken singly, its decisions show which of them is at fault.
      if (decisions.length > 1) for (const decision of decisions) await this.write(projections, [decision]);
      else this.stopStream(last, error);
      return;
    }
    for (const update of updates) update.publish();
    this.listener.onCommit(last.position);
  }

  private isToBeApplied({ events, last }: StoredDecision): boolean {
    if (last.metadata.format > LOG_FORMAT) throw new NewerLog(last);
    if (this.stopped.has(last.stream)) return false;
    for (const event of events) requireReadable(event);
    return true;
  }

  private stopStream(last: StoredEvent, error: unknown): void {
    const unreadable =
      error instanceof UnreadableEvent && error.stream === last.stream
        ? error
        : new UnreadableEvent(last, 'ends a decision that the read models cannot hold', error);
    this.commitThrough(last, () => this.stopped.write(unreadable));
    this.stopped.load();
    this.listener.onStopped(unreadable);
    this.listener.onCommit(last.position);
  }
}
