import { ContextUse } from '../models.js';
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
import { MODEL_PROBLEMS, type ModelProblem } from '../conversation-reasons.js';
import { Asked } from '../questions.js';
import { Seat, Usage } from '../resources.js';
import { RunAddressSchema, variant } from './effects.js';

const problem = Type.String();
const code = oneOf(...(Object.keys(MODEL_PROBLEMS) as ModelProblem[]));
const edge = oneOf('before', 'after');
const outcome = oneOf('finished', 'model-error', 'interrupted');
/** `rule` names the mode or rule that decided, for the audit. */
const verdict = Type.Optional(closed({ allow: Type.Boolean(), rule: Type.String() }));
/** Made by the host, and never repeated in a conversation. Decklog derives ids from these by adding to them. */
const OwnId = Type.String({ ...Id, maxLength: 100 });

export const TURN = [
  variant('attachments-delivered', { item: Id }),
  // The prompt certainly did not reach the model.
  variant('prompt-refused', { item: Id, problem }),
  variant('prompt-acknowledged', { item: Id }),
  variant('turn-started', { item: Id }),
  variant('turn-settled', {
    item: Id,
    outcome,
    code: Type.Optional(code),
  }),
] as const;

/** What a harness does unprompted. */
export const UNPROMPTED = [
  // `item` is that of the running prompt if the harness goes on within its turn, which then has no end of its own.
  variant('own-turn-started', { item: OwnId }),
  // With `goesOn`, a prompt has begun straight after it, and takes over its subagents.
  variant('own-turn-ended', {
    item: OwnId,
    outcome,
    code: Type.Optional(code),
    goesOn: Type.Optional(Type.Literal(true)),
  }),
  variant('background-changed', { call: OwnId, state: oneOf('background', 'done', 'failed', 'cut-off') }),
] as const;

/** The snapshot after a turn comes before its `turn-settled`. It may follow the end of a run that is stopped or lost. */
export const CHECKOUT = [
  variant('worktree-opened', { branch: Type.String() }),
  variant('snapshot-taken', { item: Id, edge, tree: Id, head: Type.Optional(Id) }),
  variant('snapshot-failed', { item: Id, edge, problem }),
] as const;

/** Text comes in pieces of at most `MAX_PART_CODE_UNITS`. */
export const MESSAGE = [
  variant('message-started', { message: OwnId, role: MessageRole }),
  variant('text-streamed', {
    message: OwnId,
    block: integer(0),
    kind: oneOf('text', 'thinking'),
    text: Text,
  }),
  // Opens the `tool` message that will hold the call's result. It does not mean that the tool runs.
  variant('tool-started', { message: OwnId, call: OwnId, name: Id }),
  variant('tool-output-streamed', { message: OwnId, text: Text, mode: oneOf('append', 'replace') }),
  variant('tool-ended', {
    message: OwnId,
    outcome: oneOf('completed', 'not-started', 'uncertain'),
    isError: Type.Boolean(),
    /** It failed, and its output shows that the sandbox stood in its way. */
    blocked: Type.Optional(Type.Literal(true)),
  }),
  // One part, from `splitIntoParts`. A message that was never started is started by its first part.
  variant('message-ended', {
    message: OwnId,
    role: MessageRole,
    nativeEntry: Id,
    content: list(ContentBlock, MAX_BLOCKS),
    lastPart: Type.Boolean(),
  }),
  // Closes the open messages with what they have, and adds a notice.
  variant('model-retrying', {
    problem,
    code,
    attempt: integer(0),
    maxAttempts: integer(0),
    delayMs: integer(0),
  }),
] as const;

export const GATE = [
  // The host holds the harness's question until an `answer` effect, whatever the policy said.
  variant('decision-requested', {
    nativeRequest: Id,
    call: OwnId,
    tool: Id,
    dialogForm: Approval.properties.dialogForm,
    /** Canonical JSON of `{tool, arguments, replacesFile?}`, whole. Its SHA-256 is the `intentDigest`. */
    intent: Type.String(),
    /** Labels of the harness's offers to change its permissions, which are shown disabled. */
    permissionChanges: Type.Array(Type.String()),
    /**
     * A call is judged under every mode that its seat permits, and the server takes the verdict of the mode in force.
     * So a switch holds from its place in the log, however far behind the host is. Under a mode left out, a person decides.
     */
    verdicts: closed({ ask: verdict, 'auto-edit': verdict, sandboxed: verdict, auto: verdict }),
    /** Plan mode denies every other call. */
    onlyReads: Type.Optional(Type.Literal(true)),
  }),
  // Held and withdrawn like a decision.
  variant('question-asked', { nativeRequest: Id, call: nullable(OwnId), asked: Asked }),
  variant('decision-withdrawn', { nativeRequest: Id }),
] as const;

export const STOP = [
  // Sent after the turn's own last observations, and only on the harness's word.
  variant('turn-checked', {
    stop: Id,
    turnState: oneOf('interrupted', 'input-reconciled', 'unknown'),
    nativePending: Type.Array(Id),
  }),
  // Sent after everything that the harness wrote has been observed.
  variant('cohort-ended', {
    stop: Id,
    /** `rebooted`: the machine's boot id has changed, so nothing of the process tree can be alive. */
    basis: Type.Union([Seat.properties.containment, oneOf('rebooted', 'never-spawned')]),
    membershipComplete: Type.Boolean(),
    /** `command` is the program's name, without the arguments, which may hold secrets. */
    members: list(
      closed({ ...CohortMember.properties, command: Type.Optional(Type.String({ maxLength: 64 })) }),
      MAX_PROOF_ITEMS,
    ),
  }),
] as const;

export const ObservationSchema = taggedBy('type', [
  variant('harness-ready', {}),
  // It failed to start, or ended without being told to. `problem` names the cause and the remedy.
  variant('harness-lost', { problem }),
  variant('context-measured', ContextUse.properties),
  variant('usage-measured', { model: Type.String(), usage: Usage }),
  // Follows the message that holds the summary. `problem` is null if there is one.
  variant('compaction-ended', { compaction: Id, problem: nullable(problem) }),
  variant('native-entries-found', { entries: Type.Array(closed({ minted: Id, native: Type.String() })) }),
  ...[...TURN, ...UNPROMPTED, ...CHECKOUT, ...MESSAGE, ...GATE, ...STOP],
]);

export const NumberedObservationSchema = closed({
  ...RunAddressSchema.properties,
  incarnation: Id,
  /** Rises by one for each observation of a run by one instance of the host, from 1. */
  number: integer(1),
  observation: ObservationSchema,
});
