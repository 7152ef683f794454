import type { ListChange } from '../../api/index.js';
import {
  DecklogError,
  ExecutionState,
  ExecutionView,
  MEMBERS,
  requireExecutionId,
  type Actor,
} from '../../contracts/index.js';
import type { QueryOf } from '../../contracts/routes/index.js';
import { conversationStreams, type Conversation } from '../../conversations/index.js';
import type { Position } from '../../event-log/index.js';
import {
  on,
  onEvery,
  Projection,
  ReadModel,
  StoppedStreams,
  streamName,
} from '../../event-sourcing/index.js';
import { countOf, executionStreams, type Execution, type PackedEvent } from '../domain/execution.js';
import { agentRunAfter } from './agent-runs.js';
import { Details, viewOf } from './details.js';
import { History } from './history.js';

/** An agent's run is seen by grant alone. Any other is seen by members and admins, and by whoever reports it. */
const VISIBLE = `
  CASE WHEN conversation IS NULL THEN :isMember OR owner = :actor
  ELSE EXISTS (
    SELECT 1 FROM execution_observers seen WHERE actor = :actor AND seen.conversation = executions.conversation AND expires_at > :now
  ) END
  AND ${StoppedStreams.notErased(`ifnull('conversation-' || conversation, 'execution-' || id)`)}`;
const FIND_VISIBLE = `SELECT execution FROM executions WHERE id = :id AND ${VISIBLE}`;

export interface ExecutionChange extends ListChange {
  /** The new events are those after this sequence, up to and including `lastSequence`. */
  after: number;
  lastSequence: number;
}

export interface Listed {
  id: string;
  execution: Execution;
  listedAt: Position;
}

/** Every execution, whether it has a stream of its own or is the run of an agent, and who may see it. */
@Projection({
  name: 'executions',
  version: 2,
  tables: `
    CREATE TABLE executions (
      id TEXT PRIMARY KEY, listed_at INTEGER NOT NULL, position INTEGER NOT NULL, state TEXT NOT NULL,
      capability TEXT NOT NULL, owner TEXT, conversation TEXT, execution TEXT NOT NULL
    );
    CREATE INDEX executions_by_receipt ON executions (listed_at, state, capability, owner, conversation);
    CREATE INDEX executions_by_change ON executions (position);
    CREATE INDEX executions_by_state ON executions (state, owner, conversation);
    CREATE TABLE execution_observers (
      actor TEXT, conversation TEXT, expires_at INTEGER NOT NULL, starter TEXT NOT NULL, PRIMARY KEY (actor, conversation)
    ) WITHOUT ROWID;
    CREATE INDEX execution_observers_by_starter ON execution_observers (actor, starter);
    CREATE INDEX execution_observers_by_conversation ON execution_observers (conversation);
    ${Details.TABLES}${History.TABLES}`,
  stopsStreams: true,
})
export class Executions extends ReadModel<ExecutionChange> {
  readonly history = new History(this.sql);
  private readonly details = new Details(this.sql);

  readonly reads = [
    onEvery(executionStreams, ({ id, state, events: decided, position, last }) => {
      if (decided[0]?.type === 'cancel-requested') this.details.set(id, 'cancelled_by', last.metadata.actor);
      const events = decided.flatMap((event) => event.events);
      this.write(id, state, events, position);
    }),
    on(conversationStreams, (step) => {
      if (step.before?.grants !== step.after.grants) this.setObservers(step.after);
      const run = agentRunAfter(step, (id) => this.find(id));
      if (!run) return;
      for (const { type } of run.events) {
        if (type === 'execution.created') this.details.set(run.id, 'started_by', step.last.metadata.actor);
        if (type === 'execution.cancelling')
          this.details.set(run.id, 'cancelled_by', step.last.metadata.actor);
      }
      this.write(run.id, run.execution, run.events, step.position);
    }),
  ];

  /** Does not check access. */
  find(id: string): Execution | undefined {
    return this.sql.json<Execution>('SELECT execution FROM executions WHERE id = ?', id)[0];
  }

  findFor(viewer: Actor, id: string): Execution | undefined {
    return this.sql.json<Execution>(FIND_VISIBLE, { id, ...sightOf(viewer) })[0];
  }

  requireFor(viewer: Actor, id: string): Execution {
    this.status.store.stopped.requireRunning(streamName(executionStreams, requireExecutionId(id)));
    const execution = this.findFor(viewer, id);
    if (execution) return execution;
    throw new DecklogError('not_found', 'There is no such execution, or you may not see it.');
  }

  view(id: string, execution: Execution): ExecutionView {
    return viewOf(id, execution, this.details.read(id));
  }

  /** Those received at or before a position, newest first. */
  newest(viewer: Actor, only: QueryOf<'GET executions'>, from: Position, limit: number): Listed[] {
    const { state = null, capability = null } = only;
    return this.listed(
      `listed_at <= :from AND state = ifnull(:state, state) AND capability = ifnull(:capability, capability)
      AND ${VISIBLE} ORDER BY listed_at DESC LIMIT :limit`,
      { state, capability, from, limit, ...sightOf(viewer) },
    );
  }

  /** Those whose runner must keep being heard from. */
  watched(): Listed[] {
    const isReadable = StoppedStreams.excluding(executionStreams.category, 'id');
    return this.listed(
      `conversation IS NULL AND state IN ('queued', 'running', 'cancelling') AND ${isReadable}`,
    );
  }

  counts(viewer: Actor): Partial<Record<ExecutionState, number>> {
    const rows = this.sql.all<{ state: ExecutionState; count: number }>(
      `SELECT state, count(*) AS count FROM executions WHERE ${VISIBLE} GROUP BY state`,
      sightOf(viewer),
    );
    return Object.fromEntries(rows.map(({ state, count }) => [state, count]));
  }

  nextChange(viewer: Actor, after: Position): ListChange | undefined {
    return this.sql.get(
      `SELECT id, position FROM executions WHERE position > :after AND ${VISIBLE} ORDER BY position LIMIT 1`,
      { after, ...sightOf(viewer) },
    );
  }

  observedBy(actor: string): string[] {
    const select = `SELECT conversation FROM execution_observers
      WHERE actor = ? AND expires_at > ? AND ${StoppedStreams.excluding('conversation', 'conversation')}`;
    return this.sql.column(select, actor, Date.now());
  }

  setObservers({ id: conversation, grants, creator, startedBy = creator }: Conversation): void {
    this.sql.run('DELETE FROM execution_observers WHERE conversation = ?', conversation);
    for (const { actor, state, capabilities, expiresAt } of grants)
      if (state === 'active' && capabilities.includes('observe'))
        this.sql.run(
          'REPLACE INTO execution_observers VALUES (?, ?, ?, ?)',
          actor,
          conversation,
          Date.parse(expiresAt),
          startedBy,
        );
  }

  /** The execution is as it stands after the events. */
  private write(id: string, execution: Execution, events: PackedEvent[], position: Position): void {
    const { state, capability, runner, lastSequence } = execution;
    const json = JSON.stringify(execution);
    // SQLite rewrites the indexes of every column that a statement sets, whether or not its value changes.
    const inSameState = 'UPDATE executions SET position = ?, execution = ? WHERE id = ? AND state = ?';
    if (this.sql.run(inSameState, position, json, id, state).changes === 0) {
      const [owner, conversation] =
        runner.kind === 'conversation' ? [null, runner.conversation] : [runner.actor, null];
      this.sql.run(
        `INSERT INTO executions VALUES (:id, :position, :position, :state, :capability, :owner, :conversation, :json)
        ON CONFLICT DO UPDATE SET position = :position, state = :state, execution = :json`,
        { id, position, state, capability, owner, conversation, json },
      );
    }
    this.history.write(id, lastSequence, events);
    for (const event of events) this.details.write(id, event);
    const after = events.reduce((sequence, event) => sequence - countOf(event), lastSequence);
    this.publish({ id, position, after, lastSequence });
  }

  private listed(where: string, values = {}): Listed[] {
    const select = `SELECT id, execution, listed_at AS listedAt FROM executions WHERE ${where}`;
    return this.sql
      .all<Listed & { execution: string }>(select, values)
      .map((row) => ({ ...row, execution: JSON.parse(row.execution) as Execution }));
  }
}

function sightOf({ id, role }: Actor): object {
  return { actor: id, isMember: Number(MEMBERS.includes(role)), now: Date.now() };
}
