import type { Statement } from 'better-sqlite3';
import type { ReadModelDatabase } from '../../../event-sourcing/projections/sql.js';
import type { PackedEvent } from '../../../executions/domain/reports/packed-events.js';
import type { Mask } from '../../../withholding/domain/mask.js';
import { Source, valuesOf, type Passage, type Row, type Subject } from './source.js';

/** Such a row is not indexed and may stand ahead of older ones, so its time must not hold them back. */
const IS_AGENT_RUN =
  '(SELECT conversation IS NOT NULL FROM executions WHERE id = execution_history.execution)';

export class ExecutionSource extends Source {
  private readonly selectSubject: Statement<[string], Subject>;

  constructor(database: ReadModelDatabase) {
    super(
      'execution',
      database,
      `SELECT rowid, execution AS subject, last_sequence AS sequence, events AS json,
        iif(json_valid(events) AND NOT ${IS_AGENT_RUN}, events ->> '$[0].timestamp', '') AS at
      FROM execution_history`,
    );
    // An agent's run is left out: it goes by grants, and all that it says is in its conversation.
    this.selectSubject = database.prepare(`
      SELECT coalesce(nullif(execution ->> '$.title', ''), capability) AS title, ifnull(owner, '') AS owner, 0 AS firstShown
      FROM executions WHERE id = ? AND conversation IS NULL`);
  }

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

  subject(id: string): Subject | undefined {
    return this.selectSubject.get(id);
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
