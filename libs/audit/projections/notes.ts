import type { ActorEvent } from '../../access/index.js';
import type { AuditAction } from '../../contracts/index.js';
import {
  byId,
  ruleInWords,
  runningPrompt,
  type AllowRuleEvent,
  type ConversationEvent,
  type ConversationStep,
  type HeldRule,
  type StoredText,
} from '../../conversations/index.js';
import type { LossEvent } from '../../event-sourcing/index.js';
import type { ExecutionStreamEvent } from '../../executions/index.js';
import type { TaskEvent } from '../../tasks/index.js';
import type { WithholdingEvent } from '../../withholding/index.js';

/** Something that belongs in the audit log. */
interface Deed {
  action: AuditAction;
  detail: StoredText;
  /** Only where it is not the actor of the event. */
  actor?: string;
  rule?: string | null;
  outcome?: string;
  /** The id, within its stream, by which its ending will name it. */
  subject?: string;
  /** The subject of the prompt that led to it. */
  turn?: string;
}

/** How the latest deed with this subject ended. */
interface Ending {
  ends: string;
  outcome: string;
  /** Changes nothing unless the outcome so far is this. */
  replacing?: string;
}

export type Note = Deed | Ending;

/** What an event of a conversation adds to the audit log. */
export function conversationNotes(event: ConversationEvent, step: ConversationStep): Note[] {
  return [promptNotes, callNotes, authorityNotes, runNotes, stopNotes].flatMap((notesOf) =>
    notesOf(event, step),
  );
}

/** A prompt counts once it is handed to the agent. Until then it can go back to being a private draft. */
function promptNotes(event: ConversationEvent, { after }: ConversationStep): Note[] {
  switch (event.type) {
    case 'prompt-dispatched': {
      const { actor, frozenPayload } = byId(after.queue, event.item);
      const { text } = byId(after.payloads, frozenPayload);
      return [{ action: 'prompt', actor, detail: text, subject: event.item }];
    }
    case 'turn-settled':
      return [{ ends: event.item, outcome: event.failure ?? 'finished' }];
    case 'turn-cut-off':
      return [{ ends: event.item, outcome: event.reason }];
    case 'prompt-abandoned':
      return [{ ends: event.item, outcome: event.state }];
    default:
      return [];
  }
}

function callNotes(event: ConversationEvent, step: ConversationStep): Note[] {
  switch (event.type) {
    case 'decision-answered': {
      const answer = { ...askedCall(event.decision, step), actor: event.by, rule: event.rule };
      const { call } = byId(step.after.questions, event.decision);
      return [{ ...answer, action: event.allow ? 'approved' : 'denied', subject: call }];
    }
    case 'decision-closed':
      return [{ ...askedCall(event.decision, step), action: 'unanswered', outcome: event.state }];
    case 'tool-ended':
      return [{ ends: event.call, outcome: event.outcome }];
    case 'message-ended':
      // Only its result says whether a call that ran to its end went well.
      return event.content.flatMap((block) =>
        block.type === 'tool-result' && block.isError
          ? [{ ends: block.call, outcome: 'failed', replacing: 'completed' }]
          : [],
      );
    default:
      return [];
  }
}

function askedCall(decision: string, { before, after }: ConversationStep): Pick<Deed, 'detail' | 'turn'> {
  return { detail: byId(after.questions, decision).intent, turn: runningPrompt(before ?? after)?.id };
}

function authorityNotes(event: ConversationEvent, { before, after }: ConversationStep): Note[] {
  switch (event.type) {
    case 'control-transferred': {
      if (event.to === null) return [];
      const loser = before?.connections.find(({ mode }) => mode === 'controller')?.actor;
      return [{ action: 'takeover', detail: `from ${loser ?? 'nobody'}` }];
    }
    case 'policy-switched':
      return [{ action: 'policy-switched', detail: `to ${event.mode}` }];
    case 'grant-issued': {
      const detail = `to ${event.actor} until ${event.expiresAt}: ${event.capabilities.join(', ')}`;
      return [{ action: 'grant-issued', detail }];
    }
    case 'grant-revoked':
    case 'grant-expired': {
      const outcome = event.type === 'grant-revoked' ? 'revoked' : 'expired';
      return [{ action: 'grant-ended', detail: `of ${byId(after.grants, event.grant).actor}`, outcome }];
    }
    case 'request-refused':
      return [{ action: 'refusal', actor: event.actor, detail: event.operation, outcome: event.reason }];
    default:
      return [];
  }
}

function runNotes(event: ConversationEvent, { after }: ConversationStep): Note[] {
  switch (event.type) {
    case 'conversation-created':
      return [{ action: 'conversation', detail: `created on the seat ${event.scope.seat}` }];
    case 'import-begun':
      return [{ action: 'conversation', detail: 'imported from a history file' }];
    case 'import-continued':
      return [{ action: 'conversation', detail: `continued on the seat ${event.scope.seat}` }];
    case 'conversation-archived':
      return [{ action: 'conversation', detail: 'archived' }];
    case 'conversation-restored':
      return [{ action: 'conversation', detail: 'restored' }];
    case 'native-session-reset':
      return [{ action: 'conversation', detail: "reset the agent's own history" }];
    case 'worktree-removal-requested':
      return [{ action: 'conversation', detail: 'asked to remove its worktree' }];
    case 'run-reserved':
      return [{ action: 'resume', detail: `on the seat ${after.binding.scope.seat}` }];
    default:
      return [];
  }
}

function stopNotes(event: ConversationEvent, { before }: ConversationStep): Note[] {
  switch (event.type) {
    case 'stop-requested': {
      const supersedes = before?.binding.stop ?? null;
      return [
        ...(supersedes === null ? [] : [{ ends: supersedes, outcome: 'superseded' }]),
        { action: 'stop', detail: `${event.mode} (${event.cause})`, subject: event.stop },
      ];
    }
    case 'admission-reopened': {
      const outcome = before?.run.stopping?.mode === 'interrupt' ? 'turn-interrupted' : 'control-reconciled';
      return [{ ends: event.stop, outcome }];
    }
    case 'run-stopped':
      return [{ ends: event.stop, outcome: 'stopped' }];
    case 'stop-unproved':
      return [{ ends: event.stop, outcome: 'uncertain' }];
    case 'run-deemed-stopped': {
      const ending = { ends: event.stop, outcome: `stopped (${event.grounds})` };
      return event.statement === null
        ? [ending]
        : [ending, { action: 'attestation', detail: event.statement }];
    }
    default:
      return [];
  }
}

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

export function allowRuleNotes(event: AllowRuleEvent, before: HeldRule[]): Note[] {
  const isMade = event.type === 'allow-rule-made';
  const rule = isMade ? event.rule : byId(before, event.rule);
  const detail = `the ${rule.covers} ${rule.text}`;
  return [{ action: isMade ? 'always-allowed' : 'rule-revoked', detail, rule: ruleInWords(rule) }];
}

export function lossNotes({ streams, auditEntries }: LossEvent): Note[] {
  const detail = `accepted an older log, which lacks ${auditEntries} audit entries and the end of ${streams} streams`;
  return [{ action: 'loss', detail }];
}
