import { plainLines } from '../../contracts/executions/text.js';
import { textOf, type ContentBlock } from '../../contracts/index.js';
import type { SearchKind } from '../../contracts/search.js';
import { eventInRow, type WholeRow } from '../../conversations/projections/tables/event-rows.js';
import { Sql } from '../../event-sourcing/projections/sql.js';
import { StoppedStreams } from '../../event-sourcing/projections/checkpoint.js';
import type { PackedEvent } from '../../contracts/executions/events.js';
import type { Mask } from '../../withholding/domain/mask.js';
import { Source, valuesOf, type Passage, type Row } from './source.js';

/** Of a word that a long message's parts cut in two. */
const MAX_CARRIED_CODE_UNITS = 200;

export interface TaskText {
  text: string;
  at: string;
}

export type Sources = Record<SearchKind, Source> & { conversation: ConversationSource };

export function sourcesIn(sql: Sql): Sources {
  return {
    conversation: new ConversationSource(sql),
    execution: new ExecutionSource(sql),
    task: new TaskSource(sql),
  };
}

/** Only entries are read, which every observer gets. Drafts and queued prompts are records, in another table. */
class ConversationSource extends Source {
  readonly kind = 'conversation';
  protected readonly rows = `
    SELECT rowid, conversation AS subject, sequence, json, setting, json ->> '$.createdAt' AS at
    FROM conversation_events WHERE links IS NOT NULL`;
  protected readonly subjectById = `
    SELECT folded ->> '$.state.title' AS title, coalesce(folded ->> '$.state.startedBy', folded ->> '$.state.creator') AS owner,
      (SELECT ifnull(max(json ->> '$.importStart'), 0) + 1 FROM conversation_feeds
        WHERE conversation = folded ->> '$.state.id') AS firstShown
    FROM snapshots WHERE stream = 'conversation-' || ?`;

  /** What a stopped stream cannot tell may be that the grant was revoked. */
  isObservedBy(actor: string, id: string): boolean {
    const select = `SELECT 1 FROM execution_observers
      WHERE actor = ? AND conversation = ? AND expires_at > ? AND ${StoppedStreams.excluding('conversation', 'conversation')}`;
    return this.sql.get(select, actor, id, Date.now()) !== undefined;
  }

  /** It steps from one owner to the next in the index, however many conversations each has. */
  ownersSharingWith(actor: string): string[] {
    const after = 'SELECT min(starter) FROM execution_observers WHERE actor = :actor AND starter >';
    const select = `WITH RECURSIVE owners(id) AS (${after} '' UNION ALL SELECT (${after} id) FROM owners WHERE id IS NOT NULL)
      SELECT id FROM owners WHERE id IS NOT NULL`;
    return this.sql.column(select, { actor });
  }

  sharedBy(owner: string, actor: string, limit: number): string[] {
    const select = 'SELECT conversation FROM execution_observers WHERE actor = ? AND starter = ? LIMIT ?';
    return this.sql.column(select, actor, owner, limit);
  }

  passagesOf(row: Row & WholeRow, mask: Mask): Passage[] {
    const { sequence, content, role, message, target, createdAt } = eventInRow(row.subject, row);
    const carried = content[0]?.fragment ? this.lastWordBefore(row, message, mask) : '';
    // Once for what is cut between entries, and again for what only shows when arguments are decoded or colours dropped.
    const blocks = mask.messages(content).map((block) => readable(block, carried));
    const text = mask.text(withoutColours(blocks.join('\n')));
    return [
      { sequence, text, label: role ?? '', at: createdAt, message: message ?? '', branch: target.branch },
    ];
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

/** Such a row is not indexed and may stand ahead of older ones, so its time must not hold them back. */
const IS_AGENT_RUN =
  '(SELECT conversation IS NOT NULL FROM executions WHERE id = execution_history.execution)';

class ExecutionSource extends Source {
  readonly kind = 'execution';
  protected readonly rows = `
    SELECT rowid, execution AS subject, last_sequence AS sequence, events AS json,
      iif(json_valid(events) AND NOT ${IS_AGENT_RUN}, events ->> '$[0].timestamp', '') AS at
    FROM execution_history`;
  /** An agent's run is left out: it goes by grants, and all that it says is in its conversation. */
  protected readonly subjectById = `
    SELECT coalesce(nullif(execution ->> '$.title', ''), capability) AS title, ifnull(owner, '') AS owner, 0 AS firstShown
    FROM executions WHERE id = ? AND conversation IS NULL`;

  passagesOf({ json, sequence: last }: Row, mask: Mask): Passage[] {
    const events = (JSON.parse(json) as PackedEvent[]).flatMap((event) =>
      textsOf(event).map((text) => ({ text, event })),
    );
    return events.map(({ text, event }, index) => ({
      sequence: last - events.length + index + 1,
      text: mask.text(text),
      label: event.type === 'execution.log' ? event.stream : (event.type.split('.')[1] ?? ''),
      at: event.timestamp,
    }));
  }

  linkTo(id: string, { sequence, label }: Passage): string {
    return `/executions/${id}${['stdout', 'stderr', 'handler'].includes(label) ? `?event=${sequence}` : ''}`;
  }
}

/** One text for each sequence that the event takes up. */
function textsOf(event: PackedEvent): string[] {
  return event.type === 'execution.log' ? event.lines : [valuesOf(saidBy(event)).join('\n')];
}

function saidBy(event: PackedEvent): unknown {
  switch (event.type) {
    case 'execution.created':
    case 'execution.step.started':
      return event.data.title;
    case 'execution.step.completed':
      return event.data.detail;
    case 'execution.diagnostic':
      return [event.data.summary, event.data.detail, event.data.suggestion, event.data.code];
    case 'execution.failed':
      return [event.data.error.message, event.data.error.suggestion];
    default:
      return null;
  }
}

class TaskSource extends Source {
  readonly kind = 'task';
  protected readonly rows =
    "SELECT rowid, task AS subject, attempt AS sequence, json, json ->> '$.at' AS at FROM task_texts";
  protected readonly subjectById = `
    SELECT folded ->> '$.state.spec.title' AS title, folded ->> '$.state.submitter' AS owner, 0 AS firstShown
    FROM snapshots WHERE stream = 'task-' || ?`;

  passagesOf({ json, sequence }: Row, mask: Mask): Passage[] {
    const { text, at } = JSON.parse(json) as TaskText;
    return [{ sequence, text: mask.text(text), label: sequence === 0 ? 'prompt' : 'result', at }];
  }

  linkTo(id: string, { sequence }: Passage): string {
    return `/tasks/${id}${sequence === 0 ? '' : `?attempt=${sequence}`}`;
  }
}
