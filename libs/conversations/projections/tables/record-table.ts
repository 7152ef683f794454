import { Sql } from '../../../event-sourcing/index.js';
import type { AddressedRecord, HeldRecord } from '../feed/records.js';

const RECORDS_PER_READ = 32;
const ROWS = 'SELECT revision, rowid AS row, owner, json FROM conversation_records WHERE conversation = ?';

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

  constructor(private readonly sql: Sql) {}

  write(conversation: string, revision: number, records: AddressedRecord[]): void {
    const replace = 'REPLACE INTO conversation_records VALUES (?, ?, ?, ?, ?, ?)';
    for (const { record, owner } of records) {
      this.sql.run(replace, conversation, record.kind, record.id, revision, owner, JSON.stringify(record));
      // A request changes only in the decision that admits it.
      if (record.kind !== 'request') continue;
      const keys = JSON.stringify(records.map(({ record: { kind, id } }): RecordKey => [kind, id]));
      const insert = 'INSERT INTO conversation_requests VALUES (?, ?, ?, ?, ?, ?)';
      this.sql.run(
        insert,
        conversation,
        owner,
        record.clientRequest,
        record.id,
        record.operationDigest,
        keys,
      );
    }
  }

  find(conversation: string, kind: string, id: string): (AddressedRecord & RecordPlace) | undefined {
    const row = this.sql.get<RecordRow>(`${ROWS} AND kind = ? AND id = ?`, conversation, kind, id);
    return row && parseRow(row);
  }

  lastChanged(conversation: string, kind: string): HeldRecord | undefined {
    const sql = `SELECT json FROM conversation_records INDEXED BY conversation_records_by_change
      WHERE conversation = ? AND kind = ? ORDER BY revision DESC LIMIT 1`;
    return this.sql.json<HeldRecord>(sql, conversation, kind)[0];
  }

  changedAfter(
    conversation: string,
    actor: string,
    { revision, row }: RecordPlace,
    exceptKind = '',
  ): (AddressedRecord & RecordPlace)[] {
    const sql = `${ROWS} AND (revision, rowid) > (?, ?) AND kind != ? AND (owner IS NULL OR owner = ?)
      ORDER BY revision, rowid LIMIT ${RECORDS_PER_READ}`;
    return this.sql.all<RecordRow>(sql, conversation, revision, row, exceptKind, actor).map(parseRow);
  }

  earlierRequest(conversation: string, actor: string, clientRequest: string): EarlierRequest | undefined {
    const sql =
      'SELECT * FROM conversation_requests WHERE conversation = ? AND actor = ? AND client_request = ?';
    const row = this.sql.get<{ request: string; digest: string; record_keys: string }>(
      sql,
      conversation,
      actor,
      clientRequest,
    );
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
