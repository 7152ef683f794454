import type { Statement } from 'better-sqlite3';
import { UnreadableEvent, type EventPlace } from '../../event-log/index.js';
import type { ReadModelDatabase } from './projection.js';

type Row = EventPlace & { problem: string };

/** The streams that have an unreadable event. The read models hold what came before it, and nothing since. */
export class StoppedStreams {
  static readonly SQL =
    'CREATE TABLE stopped_streams (stream TEXT PRIMARY KEY, revision INTEGER NOT NULL, problem TEXT NOT NULL)';

  private static readonly shared = new WeakMap<ReadModelDatabase, StoppedStreams>();

  private readonly select: Statement<[], Row>;
  private readonly insert: Statement<[string, number, string]>;
  private events = new Map<string, UnreadableEvent>();

  private constructor(database: ReadModelDatabase) {
    this.select = database.prepare('SELECT * FROM stopped_streams');
    this.insert = database.prepare('INSERT INTO stopped_streams VALUES (?, ?, ?)');
    this.load();
  }

  /** Every command and read asks, so the answers come from memory, and a database's users share one copy. */
  static of(database: ReadModelDatabase): StoppedStreams {
    const stopped = this.shared.get(database) ?? new StoppedStreams(database);
    this.shared.set(database, stopped);
    return stopped;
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

  has(stream: string): boolean {
    return !this.isEmpty && this.events.has(stream);
  }

  requireRunning(stream: string): void {
    const unreadable = this.events.get(stream);
    if (unreadable) throw unreadable;
  }

  /** Call `load` once the transaction has committed. */
  write({ stream, revision, problem }: UnreadableEvent): void {
    this.insert.run(stream, revision, problem);
  }

  load(): void {
    this.events = new Map(
      this.select.all().map((row) => [row.stream, new UnreadableEvent(row, row.problem)]),
    );
  }
}
