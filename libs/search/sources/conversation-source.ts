import type { Statement } from 'better-sqlite3';
import type { Mask } from '../../audit/index.js';
import { textOf, type ContentBlock } from '../../contracts/index.js';
import { eventInRow, type WholeRow } from '../../conversations/read-model/imported-rows.js';
import type { ReadModelDatabase } from '../../event-sourcing/index.js';
import { Source, valuesOf, type Passage, type Row, type Subject } from './source.js';

/** Only entries are read, which every observer gets. Drafts and queued prompts are records, in another table. */
export class ConversationSource extends Source {
  private readonly selectSubject: Statement<[string], Subject>;
  private readonly selectObserved: Statement<[string, number], string>;

  constructor(database: ReadModelDatabase) {
    super(
      'conversation',
      database,
      `SELECT rowid, conversation AS subject, sequence, json, setting, json ->> '$.createdAt' AS at
      FROM conversation_events WHERE links IS NOT NULL`,
    );
    this.selectSubject = database.prepare(`
      SELECT folded ->> '$.state.title' AS title, folded ->> '$.state.creator' AS owner,
        ifnull(folded ->> '$.state.imported.epochStart', 0) + 1 AS firstShown
      FROM snapshots WHERE stream = 'conversation-' || ?`);
    this.selectObserved = database
      .prepare<[string, number], string>(
        'SELECT conversation FROM execution_observers WHERE actor = ? AND expires_at > ?',
      )
      .pluck();
  }

  observedBy(actor: string): string[] {
    return this.selectObserved.all(actor, Date.now());
  }

  passagesOf(row: Row & WholeRow, mask: Mask): Passage[] {
    const { sequence, content, role, message, target, createdAt } = eventInRow(row.subject, row);
    // Once for what is cut between entries, and again for what only shows when arguments are decoded.
    const text = mask.text(mask.messages(content).map(readable).join('\n'));
    return [
      { sequence, text, label: role ?? '', at: createdAt, message: message ?? '', branch: target.branch },
    ];
  }

  subject(id: string): Subject | undefined {
    return this.selectSubject.get(id);
  }

  linkTo(id: string, { message = '', branch = '' }: Passage): string {
    return `/conversations/${id}?${new URLSearchParams({ message, branch }).toString()}`;
  }
}

function readable(block: ContentBlock): string {
  if (block.type !== 'tool-call') return textOf(block);
  try {
    return [block.name, ...valuesOf(JSON.parse(block.argumentsText))].join('\n');
  } catch {
    // A fragment of long arguments is not JSON by itself. Left in, an escape would join the next word.
    return `${block.name}\n${block.argumentsText.replace(/\\(.)/g, (_, next: string) => ('nrt'.includes(next) ? ' ' : next))}`;
  }
}
