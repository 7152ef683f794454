import type { Statement } from 'better-sqlite3';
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

  private readonly insertParent: Statement<[string, string]>;
  private readonly insertMessage: Statement<[string, number, string, number]>;
  private readonly insertCopy: Statement<[string, number, string]>;
  private readonly saveBranch: Statement<[string, StoredBranch]>;
  private readonly deletions: Statement<[string]>[];
  private readonly selectParent: Statement<[string], string>;
  private readonly selectSubagents: Statement<[string], string>;
  private readonly selectMessage: Statement<[string, number], { branch: string; sequence: number }>;
  private readonly selectCopies: Statement<[string], string>;
  private readonly selectBranch: Statement<[string, string], StoredBranch>;
  private readonly selectBranches: Statement<[string], Branch>;

  constructor(database: Sql) {
    const column = (sql: string): Statement<[string], string> =>
      database.prepare<[string], string>(sql).pluck();
    this.insertParent = database.prepare('INSERT INTO import_parents VALUES (?, ?)');
    this.insertMessage = database.prepare('REPLACE INTO import_messages VALUES (?, ?, ?, ?)');
    this.insertCopy = database.prepare('INSERT INTO import_copies VALUES (?, ?, ?)');
    this.saveBranch = database.prepare(`
      INSERT INTO import_branches VALUES (?, :id, :parent, :title, :entries, :lastActivityAt, :forkPlace, :forkSequence, :lastPlace)
      ON CONFLICT DO UPDATE SET entries = :entries, lastActivityAt = :lastActivityAt, lastPlace = :lastPlace`);
    this.deletions = ['import_messages', 'import_branches', 'import_copies'].map((table) =>
      database.prepare(`DELETE FROM ${table} WHERE conversation = ?`),
    );
    this.selectParent = column('SELECT parent FROM import_parents WHERE conversation = ?');
    this.selectSubagents = column('SELECT conversation FROM import_parents WHERE parent = ? ORDER BY rowid');
    this.selectCopies = column('SELECT blob FROM import_copies WHERE conversation = ? ORDER BY rows');
    this.selectMessage = database.prepare(
      'SELECT branch, sequence FROM import_messages WHERE conversation = ? AND place = ?',
    );
    this.selectBranch = database.prepare('SELECT * FROM import_branches WHERE conversation = ? AND id = ?');
    this.selectBranches = database.prepare(
      'SELECT id, parent, title, entries, lastActivityAt FROM import_branches WHERE conversation = ? ORDER BY rowid',
    );
  }

  write({ id, transcript }: Conversation, events: ConversationEvent[]): void {
    for (const event of events) {
      if (event.type === 'import-begun' && event.parent !== null) this.insertParent.run(id, event.parent);
      if (event.type === 'source-rewritten') for (const deletion of this.deletions) deletion.run(id);
      if (event.type === 'native-rows-copied') this.insertCopy.run(id, event.rows, event.blob);
      if (event.type === 'entries-imported')
        this.writeEntries(id, event.entries, transcript.sequence - event.entries.length + 1);
    }
  }

  parentOf(conversation: string): string | undefined {
    return this.selectParent.get(conversation);
  }

  subagentsOf(conversation: string): string[] {
    return this.selectSubagents.all(conversation);
  }

  /** The blobs of the native copy, in order. */
  copiesOf(conversation: string): string[] {
    return this.selectCopies.all(conversation);
  }

  /** That of the message's last entry. */
  sequenceAt(conversation: string, place: number): number | undefined {
    return this.selectMessage.get(conversation, place)?.sequence;
  }

  branchesOf(conversation: string): Branch[] {
    return this.selectBranches.all(conversation);
  }

  branch(conversation: string, id: string): StoredBranch | undefined {
    return this.selectBranch.get(conversation, id);
  }

  /** A branch's own entries, and then what it shares with each of those above it. */
  lineage({ id, binding, imported }: Conversation, branch: string): ImportStretch[] {
    let stored = imported && this.branch(id, branch);
    if (!stored && branch !== binding.branch)
      throw new DecklogError('not_found', `The conversation has no branch ${branch}.`);
    const after = imported?.epochStart ?? 0;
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
      this.insertMessage.run(conversation, place, id, firstSequence + offset);
    });
    for (const branch of touched.values()) this.saveBranch.run(conversation, branch);
  }

  private newBranch(
    conversation: string,
    { branch, after, place, content, createdAt }: ImportedEntry,
  ): StoredBranch {
    const fork = this.selectMessage.get(conversation, after);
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
