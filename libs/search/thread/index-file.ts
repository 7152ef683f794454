import Database from 'better-sqlite3';
import { sha256 } from '../../contracts/digest.js';
import type { SearchKind } from '../../contracts/search.js';
import { Sql } from '../../event-sourcing/projections/sql.js';
import type { Phrase } from './matching.js';
import type { PassageKey, RowKey } from './source.js';
import { foldAll, humpsOf, normalised, tokensOf } from './matching.js';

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
  /** The versions of the projections that were indexed. Another version may hold other text under the same keys. */
  versions?: string;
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
  private readonly sql: Sql;

  constructor(path: string) {
    this.database = new Database(path);
    this.sql = new Sql(this.database);
    this.database.pragma('journal_mode = WAL');
    this.database.pragma('synchronous = NORMAL');
    if (this.database.pragma('user_version', { simple: true }) !== VERSION) this.clear();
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
    return this.sql.json('SELECT json FROM progress')[0] as Progress;
  }

  saveProgress(progress: Progress): void {
    this.sql.run('UPDATE progress SET json = ?', JSON.stringify(progress));
  }

  subjectId(kind: SearchKind, name: string, owner: string): number {
    const insert =
      'INSERT INTO subjects VALUES (NULL, ?, ?, ?) ON CONFLICT DO UPDATE SET owner = owner RETURNING id';
    return this.sql.column(insert, kind, name, owner)[0] as number;
  }

  /** Those of the named subjects that have been indexed. */
  subjects(names: string[]): { kind: SearchKind; name: string; owner: string }[] {
    const select = 'SELECT kind, name, owner FROM subjects WHERE name IN (SELECT value FROM json_each(?))';
    return this.sql.all(select, JSON.stringify(names));
  }

  add(subject: number, sequence: number, terms: string, isMasked: boolean): void {
    const added = this.sql.run(
      'INSERT INTO passages VALUES (NULL, ?, ?, ?)',
      subject,
      sequence,
      Number(isMasked),
    );
    this.sql.run('INSERT INTO terms (rowid, text) VALUES (?, ?)', added.lastInsertRowid, terms);
  }

  replace(id: number, terms: string, isMasked: boolean): void {
    this.sql.run('UPDATE passages SET isMasked = ? WHERE id = ?', Number(isMasked), id);
    this.sql.run('REPLACE INTO terms (rowid, text) VALUES (?, ?)', id, terms);
  }

  /** The passages up to an id, newest first. */
  passages(from: number, limit: number): IndexedPassage[] {
    const select = `SELECT ${PASSAGE} FROM passages CROSS JOIN subjects ON subjects.id = passages.subject
      WHERE passages.id <= ? ORDER BY passages.id DESC LIMIT ?`;
    return this.sql.all(select, from, limit);
  }

  /** Newest first, and only as far as they are read. FTS5 seeks to a bound only if it is bound as an integer. */
  matches(expression: string, from: number): Iterable<IndexedPassage> {
    const select = `SELECT ${PASSAGE} FROM terms
      CROSS JOIN passages ON passages.id = terms.rowid CROSS JOIN subjects ON subjects.id = passages.subject
      WHERE terms MATCH ? AND terms.rowid <= ? ORDER BY terms.rowid DESC`;
    return this.sql.iterate(select, expression, BigInt(from));
  }

  close(): void {
    this.database.close();
  }
}

const PRIVATE_USE_PLANE = 0xf0000;
const MAY_HAVE_HUMPS = /[a-zA-Z0-9][A-Z]/;

/** A set of passages: all of a kind, those of one owner, or those of one subject. */
export type Scope = [kind: string] | [kind: string, by: 'owner' | 'subject', name: string];

/**
 * A passage holds a term for each of its scopes, so that FTS5 itself skips what a caller may not see. No text gives
 * private-use tokens, and two characters are too few for the prefix indexes. A collision only adds candidates.
 */
export function scopeTerm(scope: Scope): string {
  const digest = sha256(scope.join(' '));
  const character = (at: number): number => PRIVATE_USE_PLANE + (parseInt(digest.slice(at, at + 4), 16) >> 1);
  return String.fromCodePoint(character(0), character(4));
}

/** What is indexed for a text. The scopes stand between its tokens and its humps, so that no phrase joins them. */
export function termsOf(text: string, scopeTerms: string): string {
  const tokens = tokensOf(normalised(text));
  const humps = MAY_HAVE_HUMPS.test(text) ? [...new Set(tokens.flatMap(humpsOf))] : [];
  return `${foldAll(tokens)} ${scopeTerms} ${foldAll(humps)}`;
}

/** The FTS5 query for the passages that hold every phrase, in any of the scopes. Typed text only stands in strings. */
export function matchExpression(phrases: Phrase[], scopes: Scope[]): string {
  const quoted = (text: string): string => `"${text.replaceAll('"', '""')}"`;
  const wanted = phrases.map(({ tokens, isPrefix }) => quoted(tokens.join(' ')) + (isPrefix ? '*' : ''));
  return [...wanted, `(${scopes.map((scope) => quoted(scopeTerm(scope))).join(' OR ')})`].join(' AND ');
}
