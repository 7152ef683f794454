import type { Statement } from 'better-sqlite3';
import { plainLines } from '../../../contracts/executions/text.js';
import { textOf, type ContentBlock } from '../../../contracts/index.js';
import { eventInRow, type WholeRow } from '../../../conversations/projections/tables/event-rows.js';
import type { ReadModelDatabase } from '../../../event-sourcing/projections/sql.js';
import type { Mask } from '../../../withholding/domain/mask.js';
import { Source, valuesOf, type Passage, type Row, type Subject } from './source.js';

/** Of a word that a long message's parts cut in two. */
const MAX_CARRIED_CODE_UNITS = 200;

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
    const carried = content[0]?.fragment ? this.lastWordBefore(row, message, mask) : '';
    // Once for what is cut between entries, and again for what only shows when arguments are decoded or colours dropped.
    const text = mask.text(
      withoutColours(
        mask
          .messages(content)
          .map((block) => readable(block, carried))
          .join('\n'),
      ),
    );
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

  private lastWordBefore({ subject, sequence }: Row, message: string | null, mask: Mask): string {
    const row = this.rowHolding({ subject, sequence: sequence - 1 }) as Row & WholeRow;
    const before = eventInRow(subject, row);
    const block =
      before.sequence < sequence && before.message === message && mask.messages(before.content).at(-1);
    return block ? (textOf(block).slice(-MAX_CARRIED_CODE_UNITS).split(/\s/).at(-1) ?? '') : '';
  }
}

/** A terminal's escape would join the word that it colours. */
function withoutColours(text: string): string {
  return text.includes('\x1b') ? plainLines(text) : text;
}

function readable(block: ContentBlock, carried: string): string {
  const text = (block.fragment > 0 ? carried : '') + textOf(block);
  if (block.type !== 'tool-call') return text;
  try {
    return [block.name, ...valuesOf(JSON.parse(text))].join('\n');
  } catch {
    // A fragment of long arguments is not JSON by itself. Left in, an escape would join the next word.
    return `${block.name}\n${text.replace(/\\(.)/g, (_, next: string) => ('nrt'.includes(next) ? ' ' : next))}`;
  }
}
