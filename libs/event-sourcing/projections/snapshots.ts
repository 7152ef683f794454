import type { Statement } from 'better-sqlite3';
import type { Folded } from '../streams/fold.js';
import type { ReadModelDatabase } from './projection.js';

export const SNAPSHOTS_SQL = 'CREATE TABLE snapshots (stream TEXT PRIMARY KEY, folded TEXT NOT NULL)';

export class Snapshots<State> {
  private readonly select: Statement<[string], string>;
  private readonly replace: Statement<[string, string]>;

  constructor(database: ReadModelDatabase) {
    this.select = database.prepare<[string], string>('SELECT folded FROM snapshots WHERE stream = ?').pluck();
    this.replace = database.prepare('REPLACE INTO snapshots VALUES (?, ?)');
  }

  load(stream: string): Folded<State> | undefined {
    const json = this.select.get(stream);
    return json === undefined ? undefined : (JSON.parse(json) as Folded<State>);
  }

  save(stream: string, folded: Folded<State>): void {
    this.replace.run(stream, JSON.stringify(folded));
  }
}
