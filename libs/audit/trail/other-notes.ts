import type { ActorFact } from '../../access/index.js';
import type { ExecutionFact } from '../../executions/index.js';
import type { TaskFact } from '../../tasks/index.js';
import type { LossFact } from '../losses/loss.js';
import type { WithholdingFact } from '../withholding/withholdings.js';
import type { Note } from './notes.js';

export function taskNotes(fact: TaskFact, task: string): Note[] {
  switch (fact.type) {
    case 'task-submitted':
      return [{ action: 'task', detail: fact.spec.title, subject: task }];
    case 'task-ended':
      return [{ ends: task, outcome: fact.ending }];
    case 'check-ordered':
      return [{ action: 'check', detail: fact.check.command, subject: fact.attempt }];
    case 'check-finished':
      return [{ ends: fact.attempt, outcome: `exit ${fact.check.exit}` }];
    case 'check-abandoned':
      return [{ ends: fact.attempt, outcome: 'abandoned' }];
    case 'cancel-requested':
      return [{ action: 'cancel', detail: 'a task' }];
    case 'result-refused':
      return [{ action: 'refusal', detail: `the result of ${fact.result.worker}`, outcome: fact.reason }];
    default:
      return [];
  }
}

export function executionNotes({ type }: ExecutionFact): Note[] {
  return type === 'cancel-requested' ? [{ action: 'cancel', detail: 'an execution' }] : [];
}

export function actorNotes(fact: ActorFact, actor: string): Note[] {
  switch (fact.type) {
    case 'actor-created':
      return [{ action: 'actor', detail: `created ${actor} as ${fact.role}` }];
    case 'token-issued':
      return [{ action: 'token', detail: `issued ${fact.token.id} (${fact.token.use}) to ${actor}` }];
    case 'token-revoked':
      return [{ action: 'token', detail: `revoked ${fact.token} of ${actor}` }];
    case 'raw-stream-read':
      return [{ action: 'read', detail: `the raw stream ${fact.stream}` }];
    case 'audit-read':
      return [
        { action: 'read', detail: fact.stream === null ? 'the audit log' : `a replay of ${fact.stream}` },
      ];
    default:
      return [];
  }
}

export function withholdingNotes(fact: WithholdingFact): Note[] {
  if (fact.type === 'withholding-lifted')
    return [{ action: 'withholding', detail: `lifted ${fact.withholding}` }];
  const detail = [`made ${fact.withholding}`, fact.reason].filter(Boolean).join(': ');
  return [{ action: 'withholding', detail }];
}

export function lossNotes({ streams, auditEntries }: LossFact): Note[] {
  const detail = `accepted an older log, which lacks ${auditEntries} audit entries and the end of ${streams} streams`;
  return [{ action: 'loss', detail }];
}
