import { actorStreams } from '../../access/index.js';
import { conversationStreams } from '../../conversations/index.js';
import type { StoredEvent } from '../../event-log/index.js';
import { lossStreams, on, onEvery, Projection, ReadModel } from '../../event-sourcing/index.js';
import { executionStreams } from '../../executions/index.js';
import { changesView, taskStreams } from '../../tasks/index.js';
import { withholdingStreams } from '../../withholding/index.js';
import { conversationNotes } from './conversation-notes.js';
import { EntryTable } from './entry-table.js';
import type { Note } from './notes.js';
import { actorNotes, executionNotes, lossNotes, taskNotes, withholdingNotes } from './other-notes.js';

/** The audit log: who did what. */
@Projection({ name: 'audit', version: 1, tables: EntryTable.SQL })
export class AuditTrail extends ReadModel {
  readonly entries = new EntryTable(this.sql);

  readonly reads = [
    on(conversationStreams, (step) =>
      this.write(step, (event) => conversationNotes(event, step), step.after.binding.scope.workspace),
    ),
    on(taskStreams, (step) => {
      if (changesView(step.events))
        this.write(step, (event) => taskNotes(event, step.id), step.state.spec.workspace);
    }),
    onEvery(executionStreams, (step) => this.write(step, executionNotes, step.state.repository.name)),
    on(actorStreams, (step) => this.write(step, (event) => actorNotes(event, step.id))),
    on(lossStreams, (step) => this.write(step, lossNotes)),
    on(withholdingStreams, (step) => this.write(step, withholdingNotes)),
  ];

  private write<E>(
    { events, stored }: { events: E[]; stored: StoredEvent[] },
    notesOf: (event: E) => Note[],
    workspace: string | null = null,
  ): void {
    stored.forEach((event, index) => {
      for (const note of notesOf(events[index] as E)) this.entries.write(note, event, workspace);
    });
  }
}
