import { Type, type Static } from '@sinclair/typebox';
import {
  closed,
  Digest,
  Id,
  Ids,
  integer,
  list,
  MAX_PROOF_ITEMS,
  nullable,
  oneOf,
  OptionalId,
  record,
  Target,
  Time,
} from './primitives.js';

export const Stop = record(
  'stop',
  'An attempt to end a turn, a run or a lapsed control, and the evidence for it.',
  {
    id: Id,
    request: OptionalId,
    target: Target,
    mode: oneOf('interrupt', 'force-stop', 'revocation'),
    state: oneOf(
      'requested',
      'fenced',
      'cancelling',
      'stopping',
      'uncertain',
      'turn-interrupted',
      'stopped',
      'superseded',
      'control-reconciled',
    ),
    queueDrafts: Ids,
    cohortRef: Id,
    supervisorEvidence: OptionalId,
    effectsEvidence: OptionalId,
    externalEffects: oneOf('none', 'completed', 'uncertain'),
    createdAt: Time,
    nativeQueue: oneOf('pending', 'cleared', 'unknown'),
    approvalDisposition: oneOf('pending', 'cancelled', 'resolved', 'uncertain'),
    turnEvidence: OptionalId,
    supersedes: OptionalId,
    queueFailures: Ids,
    revokedConnection: OptionalId,
  },
);
export type Stop = Static<typeof Stop>;

const evidence = {
  id: Id,
  authority: Id,
  conversation: Id,
  execution: Id,
  cohortRef: Id,
  stop: Id,
  observedAt: Time,
  verificationDigest: Digest,
};

export const CohortMember = closed({
  pid: integer(1, 2 ** 31 - 1),
  boot: Id,
  startTicks: integer(1),
  terminatedAt: nullable(Time),
});

export const CohortProof = record('cohortProof', 'Every process of a run, and when each was seen gone.', {
  ...evidence,
  membershipEpoch: Id,
  membershipComplete: Type.Boolean(),
  members: list(CohortMember, MAX_PROOF_ITEMS),
});
export type CohortProof = Static<typeof CohortProof>;

export const EffectReport = record('effectReport', 'What became of each tool call of the latest turn.', {
  ...evidence,
  invocations: list(
    closed({
      id: Id,
      disposition: oneOf('completed', 'uncertain', 'not-started', 'pending'),
      evidence: OptionalId,
    }),
    MAX_PROOF_ITEMS,
  ),
});
export type EffectReport = Static<typeof EffectReport>;

export const TurnProof = record(
  'turnProof',
  "The harness's word that a turn is over, or that it holds no hidden input.",
  {
    ...evidence,
    nativeQueue: oneOf('cleared', 'unknown'),
    nativePending: Ids,
    turnState: oneOf('interrupted', 'unknown', 'input-reconciled'),
    approvalDisposition: oneOf('cancelled', 'resolved', 'uncertain', 'pending-reprojected'),
    effectsEvidence: Id,
    decisionOutcomes: list(
      closed({
        decision: Id,
        state: oneOf('cancelled', 'resolved-natively'),
        chosen: OptionalId,
        nativeEvidence: Id,
      }),
      32,
    ),
  },
);
export type TurnProof = Static<typeof TurnProof>;
