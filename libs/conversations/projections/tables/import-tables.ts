import type { Branch, ImportedEntry } from '../../../contracts/imports.js';
import { DecklogError, textOf, titleFrom } from '../../../contracts/index.js';
import { Sql } from '../../../event-sourcing/index.js';
import type { Conversation } from '../../domain/state/conversation.js';
import type { ConversationEvent } from '../../domain/state/events.js';
import type { Stretch } from './event-table.js';

const BRANCH_TITLE_CODE_UNITS = 80;
const END = Number.MAX_SAFE_INTEGER;

export interface StoredBranch extends Branch {
  /** The place and the sequence of the last message that it shares with its parent. */
  forkPlace: number;
  forkSequence: number;
  lastPlace: number;
}

/** The part of one branch that is in another's history, by sequence for pages and by place for the native copy. */
export interface ImportStretch extends Stretch {
  throughPlace: number;
}

/** The branches, native copy and subagents of each import. Only its latest epoch has rows here. */
export class ImportTables {
  static readonly SQL = `
    CREATE TABLE import_parents (conversation TEXT PRIMARY KEY, parent TEXT NOT NULL);
    CREATE INDEX import_subagents ON import_parents (parent);
    CREATE TABLE import_messages (
      conversation TEXT, place INTEGER, branch TEXT NOT NULL, sequence INTEGER NOT NULL, PRIMARY KEY (conversation, place)
    ) WITHOUT ROWID;
    CREATE TABLE import_branches (
      conversation TEXT NOT NULL, id TEXT NOT NULL, parent TEXT, title TEXT NOT NULL, entries INTEGER NOT NULL,
      lastActivityAt TEXT NOT NULL, forkPlace INTEGER NOT NULL, forkSequence INTEGER NOT NULL, lastPlace INTEGER NOT NULL,
      UNIQUE (conversation, id)
    );
    CREATE TABLE import_copies (conversation TEXT, rows INTEGER, blob TEXT NOT NULL, PRIMARY KEY (conversation, rows)) WITHOUT ROWID;`;

  constructor(private readonly sql: Sql) {}

  /** `sequence` is that of the decision's last chat event. */
  write(id: string, events: ConversationEvent[], sequence: number): void {
    for (const event of events) {
      if (event.type === 'import-begun' && event.parent !== null)
        this.sql.run('INSERT INTO import_parents VALUES (?, ?)', id, event.parent);
      if (event.type === 'source-rewritten')
        for (const table of ['import_messages', 'import_branches', 'import_copies'])
          this.sql.run(`DELETE FROM ${table} WHERE conversation = ?`, id);
      if (event.type === 'native-rows-copied')
        this.sql.run('INSERT INTO import_copies VALUES (?, ?, ?)', id, event.rows, event.blob);
      if (event.type === 'entries-imported')
        this.writeEntries(id, event.entries, sequence - event.entries.length + 1);
    }
  }

  parentOf(conversation: string): string | undefined {
    return this.sql.column<string>(
      'SELECT parent FROM import_parents WHERE conversation = ?',
      conversation,
    )[0];
  }

  subagentsOf(conversation: string): string[] {
    return this.sql.column(
      'SELECT conversation FROM import_parents WHERE parent = ? ORDER BY rowid',
      conversation,
    );
  }

  /** The blobs of the native copy, in order. */
  copiesOf(conversation: string): string[] {
    return this.sql.column(
      'SELECT blob FROM import_copies WHERE conversation = ? ORDER BY rows',
      conversation,
    );
  }

  /** The sequence is that of the message's last entry. */
  messageAt(conversation: string, place: number): { branch: string; sequence: number } | undefined {
    return this.sql.get(
      'SELECT * FROM import_messages WHERE conversation = ? AND place = ?',
      conversation,
      place,
    );
  }

  branchesOf(conversation: string): Branch[] {
    const sql =
      'SELECT id, parent, title, entries, lastActivityAt FROM import_branches WHERE conversation = ? ORDER BY rowid';
    return this.sql.all(sql, conversation);
  }

  branch(conversation: string, id: string): StoredBranch | undefined {
    return this.sql.get('SELECT * FROM import_branches WHERE conversation = ? AND id = ?', conversation, id);
  }

  /** A branch's own entries, and then what it shares with each of those above it. */
  lineage({ id, binding, imported }: Conversation, branch: string, after = 0): ImportStretch[] {
    let stored = imported && this.branch(id, branch);
    if (!stored && branch !== binding.branch)
      throw new DecklogError('not_found', `The conversation has no branch ${branch}.`);

    const stretches = [{ branch, after, through: END, throughPlace: END }];
    for (; stored?.parent; stored = this.branch(id, stored.parent))
      stretches.push({
        branch: stored.parent,
        after,
        through: stored.forkSequence,
        throughPlace: stored.forkPlace,
      });
    return stretches;
  }

  private writeEntries(conversation: string, entries: ImportedEntry[], firstSequence: number): void {
    const touched = new Map<string, StoredBranch>();
    entries.forEach((entry, offset) => {
      const { branch: id, place, createdAt } = entry;
      const branch = touched.get(id) ?? this.branch(conversation, id) ?? this.newBranch(conversation, entry);
      branch.entries += 1;
      branch.lastActivityAt = createdAt;
      branch.lastPlace = place;
      touched.set(id, branch);
      this.sql.run(
        'REPLACE INTO import_messages VALUES (?, ?, ?, ?)',
        conversation,
        place,
        id,
        firstSequence + offset,
      );
    });
    const save = `INSERT INTO import_branches VALUES (?, :id, :parent, :title, :entries, :lastActivityAt, :forkPlace, :forkSequence, :lastPlace)
      ON CONFLICT DO UPDATE SET entries = :entries, lastActivityAt = :lastActivityAt, lastPlace = :lastPlace`;
    for (const branch of touched.values()) this.sql.run(save, conversation, branch);
  }

  private newBranch(
    conversation: string,
    { branch, after, place, content, createdAt }: ImportedEntry,
  ): StoredBranch {
    const fork = this.messageAt(conversation, after);
    return {
      id: branch,
      parent: fork?.branch ?? null,
      title: titleFrom(content.map(textOf).join(' '), BRANCH_TITLE_CODE_UNITS),
      entries: 0,
      lastActivityAt: createdAt,
      forkPlace: after,
      forkSequence: fork?.sequence ?? 0,
      lastPlace: place,
    };
  }
}
