import type { EventLog, Position } from '../../event-log/index.js';
import {
  cursorError,
  requireIssuedAfter,
  StreamProjection,
  type ReadModelDatabase,
} from '../../event-sourcing/index.js';
import { ALL_LOSSES, lossStreams, type Loss, type LossEvent } from '../losses/loss.js';

/** Expires the cursors and positions that clients were given before the last accepted loss. */
export class CursorHorizon {
  readonly projection: StreamProjection<Loss | null, LossEvent, undefined>;

  constructor(log: EventLog, database: ReadModelDatabase) {
    this.projection = new StreamProjection(log, database, lossStreams, { write: () => undefined });
  }

  requireUnexpired(cursor: unknown): void {
    if (typeof cursor === 'string' && this.loss) requireIssuedAfter(cursor, this.loss.acceptedAt);
  }

  forClients(position: Position): string {
    return String(position + this.base);
  }

  fromClient(position: string | number): Position {
    if (Number(position) < this.base) throw cursorError('cursor-expired');
    return Number(position) - this.base;
  }

  private get base(): number {
    return this.loss?.positionBase ?? 0;
  }

  private get loss(): Loss | null | undefined {
    return this.projection.lastReadable(ALL_LOSSES)?.state;
  }
}
