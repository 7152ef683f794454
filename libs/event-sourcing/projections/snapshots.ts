import type { Statement } from 'better-sqlite3';
import type { Folded } from '../streams/fold.js';
import type { RecalledEvent } from './checkpoint.js';
import type { ReadModelDatabase } from './projection.js';

export const SNAPSHOTS_SQL = 'CREATE TABLE snapshots (stream TEXT PRIMARY KEY, folded TEXT NOT NULL)';

export class Snapshots<State> {
  private readonly select: Statement<[string], string>;
  private readonly replace: Statement<[string, string]>;

  constructor(private readonly database: ReadModelDatabase) {
    this.select = database.prepare<[string], string>('SELECT folded FROM snapshots WHERE stream = ?').pluck();
    this.replace = database.prepare('REPLACE INTO snapshots VALUES (?, ?)');
  }

  load(stream: string): Folded<State> | undefined {
    const json = this.select.get(stream);
    return json === undefined ? undefined : (JSON.parse(json) as Folded<State>);
  }

  heads(): RecalledEvent[] {
    const head = `folded ->> '$.head.revision' AS revision, folded ->> '$.head.hash' AS hash`;
    return this.database.prepare<[], RecalledEvent>(`SELECT stream, ${head} FROM snapshots`).all();
  }

  save(stream: string, folded: Folded<State>): void {
    this.replace.run(stream, JSON.stringify(folded));
  }
}
