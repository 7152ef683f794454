import { digestOf } from '../../../contracts/digest.js';
import { MAX_PROOF_ITEMS, type EffectReport, type Stop, type ToolOutcome } from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Conversation } from '../conversation.js';

export interface ToolCall {
  id: string;
  /** Whether Decklog's gate ever opened for it. */
  allowed: boolean;
  /** The harness's word on it, and the message that holds that. */
  ended: { outcome: ToolOutcome; evidence: string } | null;
}

type Invocation = EffectReport['invocations'][number];
type EvidenceFields = Omit<EffectReport, 'kind' | 'invocations'>;

export function noteCall(conversation: Conversation, id: string): ToolCall {
  const known = conversation.calls.find((call) => call.id === id);
  if (known) return known;
  const call = { id, allowed: false, ended: null };
  conversation.calls.push(call);
  return call;
}

export function effectReport(conversation: Conversation, stop: Stop, context: CommandContext): EffectReport {
  const invocations = conversation.calls.slice(-MAX_PROOF_ITEMS).map((call) => invocationOf(call, stop));
  return evidenceFor(conversation, stop, context, { kind: 'effectReport', invocations } as const);
}

export function externalEffectsOf({ invocations }: EffectReport): Stop['externalEffects'] {
  const dispositions = new Set(invocations.map(({ disposition }) => disposition));
  if (dispositions.has('uncertain') || dispositions.has('pending')) return 'uncertain';
  return dispositions.has('completed') ? 'completed' : 'none';
}

/** `verificationDigest` is the digest of the record without that field, so anyone can check it. */
export function evidenceFor<Body extends { kind: string }>(
  { id, binding }: Conversation,
  stop: Stop,
  context: CommandContext,
  body: Body,
): Body & EvidenceFields {
  const record = {
    version: 2 as const,
    ...body,
    id: `${context.id}.${body.kind}`,
    authority: binding.scope.host,
    conversation: id,
    execution: binding.execution,
    cohortRef: binding.cohortRef,
    stop: stop.id,
    observedAt: context.at,
  };
  return { ...record, verificationDigest: digestOf(record) };
}

function invocationOf({ id, allowed, ended }: ToolCall, { mode }: Stop): Invocation {
  if (ended && (allowed || ended.outcome !== 'uncertain'))
    return { id, disposition: ended.outcome, evidence: ended.evidence };
  // A revocation leaves the turn running, so what has not ended yet still may.
  if (mode === 'revocation' && !ended) return { id, disposition: 'pending', evidence: null };
  return allowed
    ? { id, disposition: 'uncertain', evidence: null }
    : { id, disposition: 'not-started', evidence: 'gate-never-opened' };
}
