import Database, { type Statement } from 'better-sqlite3';
import type { SearchKind } from '../../../contracts/search.js';
import type { RowKey } from '../sources/source.js';
import type { PassageKey } from '../sources/sources.js';

/** Raise it when the tables change, or the terms that a text gives. */
const VERSION = 2;
/** Text comes in already split, so the tokenizer must only part it at spaces. Quotes are doubled for SQL and FTS5. */
const TOKENIZER = `"ascii tokenchars '!""#$%&''()*+,-./:;<=>?@[\\]^_\`{|}~'"`;
/** For a start of any other length, FTS5 reads every entry of each word that has it, before it gives the first. */
const PREFIX_LENGTHS = '3 4 5 6 7 8 9 10';
const TABLES = ['terms', 'passages', 'subjects', 'progress'];
const SQL = `
  CREATE VIRTUAL TABLE terms USING fts5(
    text, content = '', contentless_delete = 1, prefix = '${PREFIX_LENGTHS}', tokenize = ${TOKENIZER}
  );
  INSERT INTO terms (terms, rank) VALUES ('automerge', 8);
  CREATE TABLE passages (id INTEGER PRIMARY KEY, subject INTEGER NOT NULL, sequence INTEGER NOT NULL, isMasked INTEGER NOT NULL);
  CREATE TABLE subjects (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL, owner TEXT NOT NULL, UNIQUE (name, kind));
  CREATE INDEX subjects_by_owner ON subjects (kind, owner);
  CREATE TABLE progress (json TEXT NOT NULL);
  INSERT INTO progress VALUES ('{"reached": {}, "mask": "", "remaskFrom": 0}');`;
const PASSAGE = 'passages.id, kind, name AS subject, owner, sequence, isMasked';

export interface Progress {
  /** The last row of each source that is indexed. Unlike its rowid, its key is the same after a rebuild. */
  reached: Partial<Record<SearchKind, RowKey>>;
  /** A digest of the withheld secrets. */
  mask: string;
  /** The passages up to this one were indexed under another mask. */
  remaskFrom: number;
}

export interface IndexedPassage extends PassageKey {
  id: number;
  owner: string;
  isMasked: number;
}

/** The FTS5 index, and where each passage came from. It holds terms but no text, which stays in the read models. */
export class IndexFile {
  private readonly database: Database.Database;
  private readonly insertSubject: Statement<[SearchKind, string, string], number>;
  private readonly insertPassage: Statement<[number, number, number]>;
  private readonly insertTerms: Statement<[number | bigint, string]>;
  private readonly selectMatches: Statement<[string, bigint], IndexedPassage>;

  constructor(path: string) {
    const database = (this.database = new Database(path));
    database.pragma('journal_mode = WAL');
    database.pragma('synchronous = NORMAL');
    if (database.pragma('user_version', { simple: true }) !== VERSION) this.clear();
    this.insertSubject = database
      .prepare<[SearchKind, string, string], number>(
        'INSERT INTO subjects VALUES (NULL, ?, ?, ?) ON CONFLICT DO UPDATE SET owner = owner RETURNING id',
      )
      .pluck();
    this.insertPassage = database.prepare('INSERT INTO passages VALUES (NULL, ?, ?, ?)');
    this.insertTerms = database.prepare('INSERT INTO terms (rowid, text) VALUES (?, ?)');
    this.selectMatches = database.prepare(`
      SELECT ${PASSAGE} FROM terms
      CROSS JOIN passages ON passages.id = terms.rowid CROSS JOIN subjects ON subjects.id = passages.subject
      WHERE terms MATCH ? AND terms.rowid <= ? ORDER BY terms.rowid DESC`);
  }

  clear(): void {
    this.transaction(() => {
      for (const table of TABLES) this.database.exec(`DROP TABLE IF EXISTS ${table}`);
      this.database.exec(SQL);
      this.database.pragma(`user_version = ${VERSION}`);
    });
  }

  transaction<Result>(work: () => Result): Result {
    return this.database.transaction(work)();
  }

  progress(): Progress {
    return JSON.parse(this.database.prepare('SELECT json FROM progress').pluck().get() as string) as Progress;
  }

  saveProgress(progress: Progress): void {
    this.database.prepare('UPDATE progress SET json = ?').run(JSON.stringify(progress));
  }

  subjectId(kind: SearchKind, name: string, owner: string): number {
    return this.insertSubject.get(kind, name, owner) as number;
  }

  /** Those of the named subjects that have been indexed. */
  subjects(names: string[]): { kind: SearchKind; name: string; owner: string }[] {
    return this.database
      .prepare<[string], { kind: SearchKind; name: string; owner: string }>(
        'SELECT kind, name, owner FROM subjects WHERE name IN (SELECT value FROM json_each(?))',
      )
      .all(JSON.stringify(names));
  }

  countOwned(kind: SearchKind, owner: string): number {
    const count = this.database.prepare('SELECT count(*) FROM subjects WHERE kind = ? AND owner = ?');
    return count.pluck().get(kind, owner) as number;
  }

  add(subject: number, sequence: number, terms: string, isMasked: boolean): void {
    this.insertTerms.run(this.insertPassage.run(subject, sequence, Number(isMasked)).lastInsertRowid, terms);
  }

  replace(id: number, terms: string, isMasked: boolean): void {
    this.database.prepare('UPDATE passages SET isMasked = ? WHERE id = ?').run(Number(isMasked), id);
    this.database.prepare('REPLACE INTO terms (rowid, text) VALUES (?, ?)').run(id, terms);
  }

  /** The passages up to an id, newest first. */
  passages(from: number, limit: number): IndexedPassage[] {
    return this.database
      .prepare<[number, number], IndexedPassage>(
        `SELECT ${PASSAGE} FROM passages CROSS JOIN subjects ON subjects.id = passages.subject
        WHERE passages.id <= ? ORDER BY passages.id DESC LIMIT ?`,
      )
      .all(from, limit);
  }

  /** Newest first, and only as far as they are read. FTS5 seeks to a bound only if it is bound as an integer. */
  matches(expression: string, from: number): Iterable<IndexedPassage> {
    return this.selectMatches.iterate(expression, BigInt(from));
  }

  close(): void {
    this.database.close();
  }
}
