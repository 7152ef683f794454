import type { ActorEvent, ActorState } from '../../access/index.js';
import type { AuditAction } from '../../contracts/index.js';
import {
  byId,
  capsInWords,
  ruleInWords,
  type AllowRuleEvent,
  type CapEvent,
  type Caps,
  type HeldRule,
  type StoredText,
} from '../../conversations/index.js';
import {
  stateOfErasure,
  type DomainEvent,
  type ErasureEvent,
  type HeldErasure,
  type Loss,
  type LossEvent,
  type ProjectedStep,
} from '../../event-sourcing/index.js';
import type { Execution, ExecutionStreamEvent } from '../../executions/index.js';
import type { KnownServer, ServerEvent } from '../../servers/index.js';
import type { HeldTask, TaskEvent } from '../../tasks/index.js';
import type { HeldWithholding, WithholdingEvent } from '../../withholding/index.js';

/** Something that belongs in the audit log. */
export interface Deed {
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

/** What each type of event adds to the audit log. Those that are left out add nothing. */
export type Notes<State, E extends DomainEvent> = {
  [Type in E['type']]?: (event: E & { type: Type }, step: ProjectedStep<State, E>) => Note | Note[];
};

export const taskNotes: Notes<HeldTask | null, TaskEvent> = {
  'task-submitted': ({ spec }, { id }) => ({ action: 'task', detail: spec.title, subject: id }),
  'task-ended': ({ ending }, { id }) => ({ ends: id, outcome: ending }),
  'task-retried': ({ afresh, budget }, { id, state }) => ({
    action: 'task',
    detail: `retried${afresh ? ' afresh' : ''}${budget ? ` with a budget of $${budget}` : ''}: ${state.spec.title}`,
    subject: id,
  }),
  'control-kept': ({ by }) => ({ action: 'takeover', detail: `kept by ${by}, so that the task waits` }),
  'control-handed-back': () => ({ action: 'takeover', detail: "handed back to the task's worker" }),
  'landing-noted': ({ landing: { state, detail } }, { id }) =>
    state === 'held' ? { ends: id, outcome: `completed, and not landed. ${detail ?? ''}` } : [],
  'check-ordered': ({ check, attempt }) => ({ action: 'check', detail: check.command, subject: attempt }),
  'check-finished': ({ check, attempt }) => ({ ends: attempt, outcome: `exit ${check.exit}` }),
  'check-abandoned': ({ attempt }) => ({ ends: attempt, outcome: 'abandoned' }),
  'cancel-requested': () => ({ action: 'cancel', detail: 'a task' }),
  'result-refused': ({ result, reason }) => ({
    action: 'refusal',
    detail: `the result of ${result.worker}`,
    outcome: reason,
  }),
};

export const executionNotes: Notes<Execution | null, ExecutionStreamEvent> = {
  'cancel-requested': () => ({ action: 'cancel', detail: 'an execution' }),
};

export const actorNotes: Notes<ActorState, ActorEvent> = {
  'actor-created': ({ role }, { id }) => ({ action: 'actor', detail: `created ${id} as ${role}` }),
  'role-changed': ({ role }, { id, before }) => ({
    action: 'actor',
    detail: `changed ${id} from ${before.role} to ${role}`,
  }),
  'actor-removed': ({ heir }, { id, before }) => ({
    action: 'actor',
    detail: `removed ${id}, with their ${before.tokens.length} credentials. Their conversations go to ${heir}`,
  }),
  'admin-token-replaced': () => ({ action: 'token', detail: 'replaced the admin token' }),
  'profile-set': ({ profile: { name = 'no name', email = 'no email' } }, { id }) => ({
    action: 'actor',
    detail: `named ${id}: ${name}, ${email}`,
  }),
  'token-issued': ({ token }, { id }) => ({
    action: 'token',
    detail: `issued ${token.id} (${token.scope ?? token.use}) to ${id}`,
  }),
  'token-revoked': ({ token }, { id }) => ({ action: 'token', detail: `revoked ${token} of ${id}` }),
  'raw-stream-read': ({ stream }) => ({ action: 'read', detail: `the raw stream ${stream}` }),
  'audit-read': ({ stream }) => ({
    action: 'read',
    detail: stream === null ? 'the audit log' : `a replay of ${stream}`,
  }),
};

export const withholdingNotes: Notes<HeldWithholding[], WithholdingEvent> = {
  'secret-withheld': ({ withholding, reason }) => ({
    action: 'withholding',
    detail: [`made ${withholding}`, reason].filter(Boolean).join(': '),
  }),
  'withholding-lifted': ({ withholding }) => ({ action: 'withholding', detail: `lifted ${withholding}` }),
};

export const allowRuleNotes: Notes<HeldRule[], AllowRuleEvent> = {
  'allow-rule-made': ({ rule }) => ruleDeed('always-allowed', rule),
  'allow-rule-revoked': ({ rule }, { before }) => ruleDeed('rule-revoked', byId(before, rule)),
};

function ruleDeed(action: AuditAction, rule: Omit<HeldRule, 'at'>): Deed {
  return { action, detail: `the ${rule.covers} ${rule.text}`, rule: ruleInWords(rule) };
}

export const capNotes: Notes<Caps, CapEvent> = {
  'caps-changed': (changes) => ({ action: 'budget', detail: capsInWords(changes) }),
};

export const serverNotes: Notes<KnownServer | null, ServerEvent> = {
  'configuration-reloaded': ({ outcomes }) => ({
    action: 'reload',
    detail: outcomes
      .map(({ name, changes, problem }) => `${name}: ${problem ?? (changes.join(', ') || 'no change')}`)
      .join('; '),
    outcome: outcomes.some(({ problem }) => problem !== null) ? 'refused' : 'applied',
  }),
};

export const lossNotes: Notes<Loss | null, LossEvent> = {
  'loss-accepted': ({ streams, auditEntries }) => ({
    action: 'loss',
    detail: `accepted an older log, which lacks ${auditEntries} audit entries and the end of ${streams} streams`,
  }),
};

export const erasureNotes: Notes<HeldErasure[], ErasureEvent> = {
  'erasure-ordered': ({ erasure, kind, reason }) => ({
    action: 'erasure',
    detail: [`the ${kind} ${erasure}`, reason].filter(Boolean).join(': '),
    subject: erasure,
    outcome: 'pending',
  }),
  'part-erased': ({ erasure }, { state }) => ({
    ends: erasure,
    outcome: stateOfErasure(byId(state, erasure)),
  }),
  'part-written-off': ({ erasure, part }, { state }) => [
    { ends: erasure, outcome: stateOfErasure(byId(state, erasure)) },
    { action: 'erasure', detail: `stopped waiting for ${part} to erase ${erasure}` },
  ],
};
