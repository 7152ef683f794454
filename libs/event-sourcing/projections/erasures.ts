import {
  ALL_ERASURES,
  ERASED,
  erasureStreams,
  type ErasureEvent,
  type HeldErasure,
} from '../streams/erasures.js';
import { Projection } from './projection.js';
import { States } from './states.js';

@Projection({ name: 'erasures', version: 1 })
export class Erasures extends States<HeldErasure[], ErasureEvent> {
  readonly decider = erasureStreams;

  /** Oldest first. */
  get all(): HeldErasure[] {
    return this.lastReadable(ALL_ERASURES)?.state ?? [];
  }

  /** Whether a server has yet to take the rows of an erased stream out of its files. */
  owedBy(server: string): HeldErasure[] {
    return this.all.filter(({ parts }) => parts.some(({ id, state }) => id === server && state !== 'erased'));
  }

  /** As the read models of a server do that began too late to be waited for, or whose folder is a copy. */
  holdsErased(): boolean {
    const sql =
      'SELECT 1 FROM stopped_streams CROSS JOIN snapshots USING (stream) WHERE problem = ? AND revision = 0';
    return this.sql.get(sql, ERASED) !== undefined;
  }
}
