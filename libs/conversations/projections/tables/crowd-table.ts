import { Sql } from '../../../event-sourcing/index.js';
import { isCrowd } from '../../domain/access/connections.js';
import type { Conversation } from '../../domain/state/conversation.js';
import { differingParts } from '../feed/records.js';

const LISTS = ['grants', 'connections', 'absences'] as const;
type Lists = Pick<Conversation, (typeof LISTS)[number]>;
type Item = Lists[keyof Lists][number];

/** What a snapshot holds. That of a crowd has empty lists. */
export type Snapshot = Conversation & { hasCrowd?: true };

/** A crowd's grants and connections have a row each, so that one arrival does not store them all again. */
export class CrowdTable {
  static readonly SQL =
    'CREATE TABLE conversation_crowds (conversation TEXT, list TEXT, id TEXT, json TEXT NOT NULL, UNIQUE (conversation, list, id))';

  constructor(private readonly sql: Sql) {}

  write(id: string, before: Conversation | null, after: Conversation): void {
    for (const list of LISTS) {
      const itemsOf = (state: Conversation | null): Item[] => (state && isCrowd(state) ? state[list] : []);
      let [earlier, later] = differingParts(itemsOf(before), itemsOf(after));
      // Rows keep the order in which they came. Only grants are ever put in another, so those are written anew.
      if (list === 'grants' && earlier.length > 0) {
        this.sql.run("DELETE FROM conversation_crowds WHERE conversation = ? AND list = 'grants'", id);
        [earlier, later] = [[], itemsOf(after)];
      }
      const [unchanged, kept] = [new Set(earlier), new Set(later.map(keyOf))];
      const remove = 'DELETE FROM conversation_crowds WHERE conversation = ? AND list = ? AND id = ?';
      for (const key of earlier.map(keyOf)) if (!kept.has(key)) this.sql.run(remove, id, list, key);
      const save =
        'INSERT INTO conversation_crowds VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET json = excluded.json';
      for (const item of later)
        if (!unchanged.has(item)) this.sql.run(save, id, list, keyOf(item), JSON.stringify(item));
    }
  }

  snapshotOf(conversation: Conversation): Snapshot {
    return isCrowd(conversation)
      ? { ...conversation, grants: [], connections: [], absences: [], hasCrowd: true }
      : conversation;
  }

  whole({ hasCrowd, ...conversation }: Snapshot): Conversation {
    const sql = 'SELECT json FROM conversation_crowds WHERE conversation = ? AND list = ? ORDER BY rowid';
    const read = <One>(list: keyof Lists): One[] => this.sql.json(sql, conversation.id, list);
    return {
      ...conversation,
      grants: read('grants'),
      connections: read('connections'),
      absences: read('absences'),
    };
  }
}

function keyOf(item: Item): string {
  return 'id' in item ? item.id : item.connection;
}
