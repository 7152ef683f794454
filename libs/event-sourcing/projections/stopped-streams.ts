import { UnreadableEvent, type EventPlace } from '../../event-log/index.js';
import { Sql } from './sql.js';

/** The streams that have an unreadable event. The read models hold what came before it, and nothing since. */
export class StoppedStreams {
  /** Every command and read asks, so the answers come from memory. */
  private events = new Map<string, UnreadableEvent>();

  constructor(private readonly sql: Sql) {
    this.load();
  }

  /** A condition for a query, which leaves out the rows of stopped streams. */
  static excluding(category: string, idColumn: string): string {
    return `'${category}-' || ${idColumn} NOT IN (SELECT stream FROM stopped_streams)`;
  }

  get isEmpty(): boolean {
    return this.events.size === 0;
  }

  all(): UnreadableEvent[] {
    return [...this.events.values()];
  }

  find(stream: string): UnreadableEvent | undefined {
    return this.events.get(stream);
  }

  requireRunning(stream: string): void {
    const unreadable = this.find(stream);
    if (unreadable) throw unreadable;
  }

  /** Call `load` once the transaction has committed. */
  write({ stream, revision, problem }: UnreadableEvent): void {
    this.sql.run('REPLACE INTO stopped_streams VALUES (?, ?, ?)', stream, revision, problem);
  }

  load(): void {
    const rows = this.sql.all<EventPlace & { problem: string }>('SELECT * FROM stopped_streams');
    this.events = new Map(rows.map((row) => [row.stream, new UnreadableEvent(row, row.problem)]));
  }
}
