import { Type } from '@sinclair/typebox';
import { Approval } from '../chat/approvals.js';
import { ContentBlock, MessageRole } from '../chat/history.js';
import {
  closed,
  Id,
  integer,
  list,
  MAX_BLOCKS,
  MAX_PROOF_ITEMS,
  nullable,
  oneOf,
  taggedBy,
  Text,
} from '../chat/primitives.js';
import { CohortMember } from '../chat/stops.js';
import type { NumberedObservation, Observation } from '../host-link.js';
import { Seat, Usage } from '../resources.js';
import { mirror } from './mirror.js';
import { variant } from './variant.js';

const problem = Type.String();
const edge = oneOf('before', 'after');
const verdict = Type.Optional(closed({ allow: Type.Boolean(), rule: Type.String() }));
/** Decklog derives ids from these by adding to them. */
const OwnId = Type.String({ ...Id, maxLength: 100 });

export const ObservationSchema = mirror<Observation>()(
  taggedBy('type', [
    variant('harness-ready', {}),
    variant('harness-lost', { problem }),
    variant('usage-measured', { model: Type.String(), usage: Usage }),
    variant('compaction-ended', { compaction: Id, problem: nullable(problem) }),
    variant('native-entries-found', { entries: Type.Array(closed({ minted: Id, native: Type.String() })) }),

    variant('attachments-delivered', { item: Id }),
    variant('prompt-refused', { item: Id, problem }),
    variant('prompt-acknowledged', { item: Id }),
    variant('turn-started', { item: Id }),
    variant('turn-settled', { item: Id, outcome: oneOf('finished', 'model-error', 'interrupted') }),

    variant('worktree-opened', { branch: Type.String() }),
    variant('snapshot-taken', { item: Id, edge, tree: Id }),
    variant('snapshot-failed', { item: Id, edge, problem }),

    variant('message-started', { message: OwnId, role: MessageRole }),
    variant('text-streamed', {
      message: OwnId,
      block: integer(0),
      kind: oneOf('text', 'thinking'),
      text: Text,
    }),
    variant('tool-started', { message: OwnId, call: OwnId, name: Id }),
    variant('tool-output-streamed', { message: OwnId, text: Text, mode: oneOf('append', 'replace') }),
    variant('tool-ended', {
      message: OwnId,
      outcome: oneOf('completed', 'not-started', 'uncertain'),
      isError: Type.Boolean(),
    }),
    variant('message-ended', {
      message: OwnId,
      role: MessageRole,
      nativeEntry: Id,
      content: list(ContentBlock, MAX_BLOCKS),
      lastPart: Type.Boolean(),
    }),
    variant('model-retrying', { problem }),

    variant('decision-requested', {
      nativeRequest: Id,
      call: OwnId,
      tool: Id,
      dialogForm: Approval.properties.dialogForm,
      intent: Type.String(),
      permissionChanges: Type.Array(Type.String()),
      verdicts: closed({ ask: verdict, 'auto-edit': verdict, auto: verdict }),
    }),
    variant('decision-withdrawn', { nativeRequest: Id }),

    variant('turn-checked', {
      stop: Id,
      turnState: oneOf('interrupted', 'input-reconciled', 'unknown'),
      nativePending: Type.Array(Id),
    }),
    variant('cohort-ended', {
      stop: Id,
      basis: Type.Union([Seat.properties.containment, oneOf('rebooted', 'never-spawned')]),
      membershipComplete: Type.Boolean(),
      members: list(CohortMember, MAX_PROOF_ITEMS),
    }),
  ]),
);

export const NumberedObservationSchema = mirror<NumberedObservation>()(
  closed({
    conversation: Id,
    execution: Id,
    incarnation: Id,
    number: integer(1),
    observation: ObservationSchema,
  }),
);
