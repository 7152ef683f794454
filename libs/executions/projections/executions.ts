import type { ListChange } from '../../api/index.js';
import {
  DecklogError,
  ExecutionList,
  ExecutionView,
  MEMBERS,
  requireExecutionId,
  type Actor,
  type PackedEvent,
} from '../../contracts/index.js';
import type { QueryOf } from '../../contracts/routes/index.js';
import { conversationStreams, observingGrants, type Conversation } from '../../conversations/index.js';
import type { Position } from '../../event-log/index.js';
import {
  on,
  onEvery,
  Projection,
  ReadModel,
  StoppedStreams,
  streamName,
} from '../../event-sourcing/index.js';
import { countOf, executionStreams, type Execution } from '../domain/execution.js';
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

const LISTED = 'id, execution, listed_at AS listedAt';
const IS_LIVE = "state IN ('queued', 'running', 'cancelling')";

/**
 * Each execution is in the list of everyone who may see it, so that a page and a count cost the same however many there
 * are. The members share one list of those that were reported. `VISIBLE` has the last word, since it knows the time.
 */
const LISTS = `
  CREATE TABLE execution_lists (list TEXT, listed_at INTEGER, PRIMARY KEY (list, listed_at)) WITHOUT ROWID;
  CREATE TABLE execution_counts (list TEXT PRIMARY KEY, count INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TRIGGER execution_received AFTER INSERT ON executions BEGIN
    INSERT INTO execution_lists SELECT actor, NEW.listed_at FROM execution_observers WHERE conversation = NEW.conversation
    UNION ALL SELECT column1, NEW.listed_at FROM (VALUES ('reported:'), ('reported:' || NEW.owner)) WHERE NEW.owner IS NOT NULL;
  END;
  CREATE TRIGGER observer_added AFTER INSERT ON execution_observers BEGIN
    INSERT INTO execution_lists SELECT NEW.actor, listed_at FROM executions WHERE conversation = NEW.conversation;
  END;
  CREATE TRIGGER observer_removed AFTER DELETE ON execution_observers BEGIN
    DELETE FROM execution_lists
    WHERE list = OLD.actor AND listed_at IN (SELECT listed_at FROM executions WHERE conversation = OLD.conversation);
  END;
  CREATE TRIGGER execution_listed AFTER INSERT ON execution_lists BEGIN
    INSERT INTO execution_counts VALUES (NEW.list, 1) ON CONFLICT DO UPDATE SET count = count + 1;
  END;
  CREATE TRIGGER execution_unlisted AFTER DELETE ON execution_lists BEGIN
    UPDATE execution_counts SET count = count - 1 WHERE list = OLD.list;
  END;`;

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
  version: 3,
  tables: `
    CREATE TABLE executions (
      id TEXT PRIMARY KEY, listed_at INTEGER NOT NULL, position INTEGER NOT NULL, state TEXT NOT NULL,
      capability TEXT NOT NULL, owner TEXT, conversation TEXT, execution TEXT NOT NULL
    );
    CREATE INDEX executions_by_receipt ON executions (listed_at, capability);
    CREATE INDEX executions_by_change ON executions (position);
    CREATE INDEX executions_by_state ON executions (state, listed_at, owner, conversation);
    CREATE INDEX executions_by_conversation ON executions (conversation, listed_at) WHERE conversation IS NOT NULL;
    CREATE TABLE execution_observers (
      actor TEXT, conversation TEXT, expires_at INTEGER NOT NULL, starter TEXT NOT NULL, PRIMARY KEY (actor, conversation)
    ) WITHOUT ROWID;
    CREATE INDEX execution_observers_by_starter ON execution_observers (actor, starter);
    CREATE INDEX execution_observers_by_conversation ON execution_observers (conversation);
    ${LISTS}${Details.TABLES}${History.TABLES}`,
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
    const wanted = `listed_at <= :from AND capability = ifnull(:capability, capability) AND ${VISIBLE}`;
    const inList = (list: string): string =>
      `SELECT ${LISTED} FROM execution_lists CROSS JOIN executions USING (listed_at) WHERE list = ${list} AND ${wanted}`;
    const select = state
      ? `SELECT ${LISTED} FROM executions WHERE state = :state AND ${wanted}`
      : `${inList(':actor')} UNION ALL ${inList(':reported')}`;
    const values = { state, capability, from, limit, ...sightOf(viewer) };
    return this.listed(`${select} ORDER BY listedAt DESC LIMIT :limit`, values);
  }

  /** Those whose runner must keep being heard from. */
  watched(): Listed[] {
    const isReadable = StoppedStreams.excluding(executionStreams.category, 'id');
    return this.listed(
      `SELECT ${LISTED} FROM executions WHERE conversation IS NULL AND ${IS_LIVE} AND ${isReadable}`,
    );
  }

  counts(viewer: Actor): Pick<ExecutionList, 'remembered' | 'active' | 'queued'> {
    const select = `SELECT (SELECT total(count) FROM execution_counts WHERE list IN (:actor, :reported)) AS remembered,
      total(state != 'queued') AS active, total(state = 'queued') AS queued FROM executions WHERE ${IS_LIVE} AND ${VISIBLE}`;
    return this.sql.get(select, sightOf(viewer)) as ReturnType<Executions['counts']>;
  }

  nextChange(viewer: Actor, after: Position): ListChange | undefined {
    return this.sql.get(
      `SELECT id, position FROM executions WHERE position > :after AND ${VISIBLE} ORDER BY position LIMIT 1`,
      { after, ...sightOf(viewer) },
    );
  }

  setObservers({ id: conversation, grants, creator, startedBy = creator }: Conversation): void {
    this.sql.run('DELETE FROM execution_observers WHERE conversation = ?', conversation);
    for (const { actor, expiresAt } of observingGrants(grants))
      this.sql.run(
        'INSERT INTO execution_observers VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET expires_at = excluded.expires_at',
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

  private listed(select: string, values = {}): Listed[] {
    return this.sql
      .all<Listed & { execution: string }>(select, values)
      .map((row) => ({ ...row, execution: JSON.parse(row.execution) as Execution }));
  }
}

function sightOf({ id, role }: Actor): object {
  const isMember = MEMBERS.includes(role);
  return {
    actor: id,
    isMember: Number(isMember),
    reported: `reported:${isMember ? '' : id}`,
    now: Date.now(),
  };
}
