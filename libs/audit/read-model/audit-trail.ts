import { actorStreams } from '../../access/index.js';
import type { ConversationStep } from '../../conversations/index.js';
import type { Position, StoredEvent } from '../../event-log/index.js';
import {
  decodeEvent,
  type ProjectedStep,
  type Projection,
  type ProjectionUpdate,
  type ReadModelDatabase,
  type ReadModelSchema,
  type StoredDecision,
} from '../../event-sourcing/index.js';
import type { Execution, ExecutionStreamEvent } from '../../executions/index.js';
import type { TaskStep } from '../../tasks/index.js';
import { lossStreams } from '../losses/loss.js';
import { conversationNotes } from '../trail/conversation-notes.js';
import type { Note } from '../trail/notes.js';
import { actorNotes, executionNotes, lossNotes, taskNotes, withholdingNotes } from '../trail/other-notes.js';
import { withholdingStreams } from '../withholding/withholdings.js';
import { EntryTable } from './entry-table.js';

export const auditSchema: ReadModelSchema = { name: 'audit', version: 1, sql: EntryTable.SQL };

interface NotedDecision {
  workspace: string | null;
  /** Those of each event, in order. */
  notes: Note[][];
}

/** The audit log. It is told of the steps that other read models fold, and so must come after them in the runner's list. */
export class AuditTrail implements Projection {
  readonly entries: EntryTable;
  private noted = new Map<Position, NotedDecision>();

  constructor(database: ReadModelDatabase) {
    this.entries = new EntryTable(database);
  }

  noteConversation(step: ConversationStep): void {
    const notes = step.events.map((event) => conversationNotes(event, step));
    this.noted.set(step.position, { workspace: step.after.binding.scope.workspace, notes });
  }

  noteTask({ task, events, position }: TaskStep): void {
    const notes = events.map((event) => taskNotes(event, task.id));
    this.noted.set(position, { workspace: task.spec.workspace, notes });
  }

  noteExecution({ state, events, position }: ProjectedStep<Execution | null, ExecutionStreamEvent>): void {
    this.noted.set(position, {
      workspace: state?.repository.name ?? null,
      notes: events.map(executionNotes),
    });
  }

  prepare(decisions: StoredDecision[]): Promise<ProjectionUpdate> {
    // A cleared map would keep its old entries until the next full collection.
    this.noted = new Map();
    return Promise.resolve({
      write: () => decisions.forEach((decision) => this.write(decision)),
      publish: () => undefined,
    });
  }

  private write({ events, last }: StoredDecision): void {
    const { workspace, notes } = this.noted.get(last.position) ?? {
      workspace: null,
      notes: events.map(statelessNotes),
    };
    events.forEach((event, index) => {
      for (const note of notes[index] ?? []) this.entries.write(note, event, workspace);
    });
  }
}

function statelessNotes(event: StoredEvent): Note[] {
  const [category, ...id] = event.stream.split('-');
  if (category === actorStreams.category) return actorNotes(decodeEvent(actorStreams, event), id.join('-'));
  if (category === lossStreams.category) return lossNotes(decodeEvent(lossStreams, event));
  return category === withholdingStreams.category
    ? withholdingNotes(decodeEvent(withholdingStreams, event))
    : [];
}
