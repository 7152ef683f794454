import { ERASED } from '../../contracts/index.js';
import {
  ALL_ERASURES,
  erasureStreams,
  type ErasureEvent,
  type HeldErasure,
  type KeptSpending,
} from '../streams/erasures.js';
import { on, Projection, type Reader } from './projection.js';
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

/**
 * For totals, which must outlast what was erased. The rows that its events gave are there until the read models have
 * been built again, so they are dropped before those of the certificate are added.
 */
export function onErased(drop: (id: string) => unknown, add: (spent: KeptSpending) => unknown): Reader {
  return on(erasureStreams, ({ events }) => {
    const spending = events.flatMap((event) => ('spending' in event ? event.spending : []));
    for (const id of new Set(spending.map((spent) => spent.id))) drop(id);
    for (const spent of spending) add(spent);
  });
}
