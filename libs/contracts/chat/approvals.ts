import { Type, type Static } from '@sinclair/typebox';
import {
  closed,
  Digest,
  Id,
  label,
  list,
  nullable,
  oneOf,
  OptionalId,
  record,
  Target,
  Text,
  Time,
  when,
} from './primitives.js';

const DECISION_STATES = [
  'pending',
  'resolved',
  'expired',
  'cancelled',
  'uncertain',
  'resolved-natively',
] as const;
const disabled = { enabled: { const: false } };
const noChoiceEnabled = { choices: { items: { properties: disabled } } };

export const ApprovalChoice = closed(
  {
    id: Id,
    label: label(500),
    nativeChoice: Id,
    effect: oneOf('deny', 'allow-once', 'permission-change', 'cancel'),
    enabled: Type.Boolean(),
    disabledReason: OptionalId,
    cancelSafety: oneOf('not-cancel', 'unverified', 'proven-non-allow'),
    mappingEvidence: OptionalId,
  },
  {
    allOf: [
      when({ effect: { const: 'permission-change' } }, disabled),
      when(
        { effect: { const: 'cancel' }, enabled: { const: true } },
        { cancelSafety: { const: 'proven-non-allow' }, mappingEvidence: Id },
      ),
    ],
  },
);
export type ApprovalChoice = Static<typeof ApprovalChoice>;

export const Approval = record(
  'approval',
  "A harness's question as it is put to the controller of one generation.",
  {
    id: Id,
    target: Target,
    nativeRequest: Id,
    toolCall: Id,
    tool: Id,
    intentDigest: Digest,
    policyRevision: Id,
    choices: list(ApprovalChoice, 32),
    state: oneOf('superseded', ...DECISION_STATES),
    deadline: nullable(Time),
    chosen: OptionalId,
    createdAt: Time,
    decision: Id,
    resolvedBy: OptionalId,
    dialogForm: oneOf('permission', 'confirm', 'select', 'input', 'editor'),
    intentDisplay: closed({
      text: Text,
      visibility: oneOf('available', 'unavailable'),
      complete: Type.Boolean(),
    }),
    unsupportedReason: OptionalId,
  },
  [
    when({ dialogForm: { not: { const: 'permission' } } }, { unsupportedReason: Id, ...noChoiceEnabled }),
    when(
      { intentDisplay: { properties: { visibility: { const: 'unavailable' } } } },
      {
        intentDisplay: { properties: { text: { const: '' }, complete: { const: false } } },
        ...noChoiceEnabled,
      },
    ),
  ],
);
export type Approval = Static<typeof Approval>;

export const NativeDecision = record(
  'nativeDecision',
  "A harness's one question, however many times it is shown.",
  {
    id: Id,
    conversation: Id,
    branch: Id,
    execution: Id,
    nativeRequest: Id,
    toolCall: Id,
    intentDigest: Digest,
    policyRevision: Id,
    state: oneOf(...DECISION_STATES),
    chosen: OptionalId,
    resolvedBy: OptionalId,
    nativeEvidence: OptionalId,
  },
  [when({ state: { const: 'resolved-natively' } }, { nativeEvidence: Id })],
);
export type NativeDecision = Static<typeof NativeDecision>;
