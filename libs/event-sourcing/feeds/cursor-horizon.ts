import type { Position } from '../../event-log/index.js';
import { Projection } from '../projections/projection.js';
import { States } from '../projections/states.js';
import type { Decider } from '../streams/decider.js';
import { cursorError, requireIssuedAfter } from './cursor.js';

/** The id of the one stream that holds every loss. */
export const ALL_LOSSES = 'list';

/** The last time that an operator accepted a log which had been put back from an older copy. */
export interface Loss {
  acceptedAt: string;
  /** Clients are given positions with this added. The lost ones, which the log will use again, all lie below it. */
  positionBase: number;
}

export interface LossEvent {
  type: 'loss-accepted';
  positionBase: number;
  /** How many streams, and how many entries of the audit log, are known to have lost something. */
  streams: number;
  auditEntries: number;
}

export const lossStreams: Decider<Loss | null, LossEvent> = {
  category: 'loss',
  types: { 'loss-accepted': true },
  initial: null,
  evolve: (_, { positionBase }, acceptedAt) => ({ acceptedAt, positionBase }),
};

/** Expires the cursors and positions that clients were given before the last accepted loss. */
@Projection({ name: 'losses', version: 1 })
export class CursorHorizon extends States<Loss | null, LossEvent> {
  readonly decider = lossStreams;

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
    return this.lastReadable(ALL_LOSSES)?.state;
  }
}
