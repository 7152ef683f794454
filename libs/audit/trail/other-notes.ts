import type { ActorEvent } from '../../access/index.js';
import type { LossEvent } from '../../event-sourcing/index.js';
import type { ExecutionStreamEvent } from '../../executions/index.js';
import type { TaskEvent } from '../../tasks/index.js';
import type { WithholdingEvent } from '../../withholding/index.js';
import type { Note } from './notes.js';

export function taskNotes(event: TaskEvent, task: string): Note[] {
  switch (event.type) {
    case 'task-submitted':
      return [{ action: 'task', detail: event.spec.title, subject: task }];
    case 'task-ended':
      return [{ ends: task, outcome: event.ending }];
    case 'check-ordered':
      return [{ action: 'check', detail: event.check.command, subject: event.attempt }];
    case 'check-finished':
      return [{ ends: event.attempt, outcome: `exit ${event.check.exit}` }];
    case 'check-abandoned':
      return [{ ends: event.attempt, outcome: 'abandoned' }];
    case 'cancel-requested':
      return [{ action: 'cancel', detail: 'a task' }];
    case 'result-refused':
      return [{ action: 'refusal', detail: `the result of ${event.result.worker}`, outcome: event.reason }];
    default:
      return [];
  }
}

export function executionNotes({ type }: ExecutionStreamEvent): Note[] {
  return type === 'cancel-requested' ? [{ action: 'cancel', detail: 'an execution' }] : [];
}

export function actorNotes(event: ActorEvent, actor: string): Note[] {
  switch (event.type) {
    case 'actor-created':
      return [{ action: 'actor', detail: `created ${actor} as ${event.role}` }];
    case 'token-issued':
      return [{ action: 'token', detail: `issued ${event.token.id} (${event.token.use}) to ${actor}` }];
    case 'token-revoked':
      return [{ action: 'token', detail: `revoked ${event.token} of ${actor}` }];
    case 'raw-stream-read':
      return [{ action: 'read', detail: `the raw stream ${event.stream}` }];
    case 'audit-read':
      return [
        { action: 'read', detail: event.stream === null ? 'the audit log' : `a replay of ${event.stream}` },
      ];
    default:
      return [];
  }
}

export function withholdingNotes(event: WithholdingEvent): Note[] {
  if (event.type === 'withholding-lifted')
    return [{ action: 'withholding', detail: `lifted ${event.withholding}` }];
  const detail = [`made ${event.withholding}`, event.reason].filter(Boolean).join(': ');
  return [{ action: 'withholding', detail }];
}

export function lossNotes({ streams, auditEntries }: LossEvent): Note[] {
  const detail = `accepted an older log, which lacks ${auditEntries} audit entries and the end of ${streams} streams`;
  return [{ action: 'loss', detail }];
}
