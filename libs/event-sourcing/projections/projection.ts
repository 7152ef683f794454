import type { Database } from 'better-sqlite3';
import type { StoredDecision } from '../streams/fold.js';

export type ReadModelDatabase = Database;

export interface ProjectionUpdate {
  /** Runs in the transaction that moves the checkpoint. */
  write(): void;
  /** Runs in the same tick as the commit, so a reader never finds rows that it will not also be told of. */
  publish(): void;
}

export interface Projection {
  /** Is given every decision of every stream, in the order of the log. It changes nothing by itself. */
  prepare(decisions: StoredDecision[]): Promise<ProjectionUpdate>;
}

/** The tables of one read model. Raise the version when they, or the state that is snapshotted, change. */
export interface ReadModelSchema {
  name: string;
  version: number;
  sql: string;
}
