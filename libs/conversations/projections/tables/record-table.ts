import type { Statement } from 'better-sqlite3';
import { Sql } from '../../../event-sourcing/index.js';
import type { ConversationEvent } from '../../domain/state/events.js';
import type { AddressedRecord, HeldRecord } from '../feed/records.js';

const RECORDS_PER_READ = 32;

/** A place among a conversation's records, which are ordered by their last change. */
export interface RecordPlace {
  revision: number;
  row: number;
}

export interface EarlierRequest {
  request: string;
  digest: string;
  /** What it made or changed, as these stand now. */
  records: AddressedRecord[];
}

interface RecordRow extends RecordPlace {
  owner: string | null;
  json: string;
}

type RecordKey = [kind: string, id: string];

export function placeAfter(revision: number): RecordPlace {
  return { revision, row: Number.MAX_SAFE_INTEGER };
}

/** The latest form of every record that a conversation has had, and the index by which a repeat is known. */
export class RecordTable {
  static readonly SQL = `
    CREATE TABLE conversation_records (
      conversation TEXT NOT NULL, kind TEXT NOT NULL, id TEXT NOT NULL, revision INTEGER NOT NULL, owner TEXT, json TEXT NOT NULL,
      UNIQUE (conversation, kind, id)
    );
    CREATE INDEX conversation_records_by_change ON conversation_records (conversation, revision);
    CREATE TABLE conversation_requests (
      conversation TEXT, actor TEXT, client_request TEXT, request TEXT NOT NULL, digest TEXT NOT NULL, record_keys TEXT NOT NULL,
      UNIQUE (conversation, actor, client_request)
    );`;

  private readonly replaceRecord: Statement<[string, string, string, number, string | null, string]>;
  private readonly insertRequest: Statement<[string, string | null, string, string, string, string]>;
  private readonly selectRecord: Statement<[string, string, string], RecordRow>;
  private readonly selectChanged: Statement<[string, number, number, string], RecordRow>;
  private readonly selectRequest: Statement<
    [string, string, string],
    { request: string; digest: string; record_keys: string }
  >;

  constructor(database: Sql) {
    const rows =
      'SELECT revision, rowid AS row, owner, json FROM conversation_records WHERE conversation = ?';
    this.replaceRecord = database.prepare('REPLACE INTO conversation_records VALUES (?, ?, ?, ?, ?, ?)');
    this.insertRequest = database.prepare('INSERT INTO conversation_requests VALUES (?, ?, ?, ?, ?, ?)');
    this.selectRecord = database.prepare(`${rows} AND kind = ? AND id = ?`);
    this.selectChanged = database.prepare(
      `${rows} AND (revision, rowid) > (?, ?) AND (owner IS NULL OR owner = ?) ORDER BY revision, rowid LIMIT ${RECORDS_PER_READ}`,
    );
    this.selectRequest = database.prepare(
      'SELECT * FROM conversation_requests WHERE conversation = ? AND actor = ? AND client_request = ?',
    );
  }

  write(
    conversation: string,
    revision: number,
    [first]: ConversationEvent[],
    records: AddressedRecord[],
  ): void {
    for (const { record, owner } of records) {
      this.replaceRecord.run(conversation, record.kind, record.id, revision, owner, JSON.stringify(record));
      if (first?.type !== 'request-admitted' || record.id !== first.request) continue;
      const keys = records.map(({ record: { kind, id } }): RecordKey => [kind, id]);
      this.insertRequest.run(
        conversation,
        owner,
        first.clientRequest,
        first.request,
        first.operationDigest,
        JSON.stringify(keys),
      );
    }
  }

  find(conversation: string, kind: string, id: string): (AddressedRecord & RecordPlace) | undefined {
    const row = this.selectRecord.get(conversation, kind, id);
    return row && parseRow(row);
  }

  changedAfter(
    conversation: string,
    actor: string,
    { revision, row }: RecordPlace,
  ): (AddressedRecord & RecordPlace)[] {
    return this.selectChanged.all(conversation, revision, row, actor).map(parseRow);
  }

  earlierRequest(conversation: string, actor: string, clientRequest: string): EarlierRequest | undefined {
    const row = this.selectRequest.get(conversation, actor, clientRequest);
    if (!row) return undefined;
    const records = (JSON.parse(row.record_keys) as RecordKey[]).flatMap(
      ([kind, id]) => this.find(conversation, kind, id) ?? [],
    );
    return { request: row.request, digest: row.digest, records };
  }
}

function parseRow({ json, ...row }: RecordRow): AddressedRecord & RecordPlace {
  return { ...row, record: JSON.parse(json) as HeldRecord };
}
