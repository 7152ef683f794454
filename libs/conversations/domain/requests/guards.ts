import type { Capability, Grant, Operation, ReasonCode, Target } from '../../../contracts/index.js';
import { roomForDrafts } from '../prompts/drafts.js';
import { MAX_UNSENT_UPLOADS } from '../prompts/uploads.js';
import type { Conversation } from '../state/conversation.js';
import { isBeingForceStopped, isReadOnlyImport, isWorktreeGoing, waitingPrompts } from '../state/queries.js';
import { MAX_CONFIRMATIONS_PER_ACTOR } from '../stops/confirmations.js';

const MAX_QUEUED_PROMPTS = 100;

interface Requester {
  grant: Grant;
  connection: string | null;
  target: Target;
}

type Guard = (conversation: Conversation, caller: Requester) => ReasonCode | false;

const READS: Operation[] = ['observe', 'list-drafts'];
const CONFIRMABLE: Operation[] = ['force-stop', 'recover', 'acquire-recovery-control'];

const currentTarget: Guard = ({ binding }, { target }) => {
  if (target.branch !== binding.branch || target.execution !== binding.execution) return 'wrong-target';
  return target.controllerGeneration !== binding.controllerGeneration && 'stale-generation';
};
const isController = ({ binding }: Conversation, { connection }: Requester): boolean =>
  connection !== null && connection === binding.controllerConnection;

const inControl: Guard = (conversation, caller) => !isController(conversation, caller) && 'not-controller';
const notInControl: Guard = (conversation, caller) =>
  isController(conversation, caller) && 'already-controller';
const admissionOpen: Guard = ({ binding }) => binding.admission === 'closed' && 'admission-closed';
const admissionClosed: Guard = ({ binding }) => binding.admission === 'open' && 'admission-open';
const notArchived: Guard = ({ archived }) => archived && 'archived';
const stopped: Guard = ({ binding }) => binding.state !== 'stopped' && 'not-stopped';
const notStopped: Guard = ({ binding }) => binding.state === 'stopped' && 'already-stopped';
const noForceStop: Guard = (conversation) => isBeingForceStopped(conversation) && 'stop-in-progress';
const worktreeStays: Guard = (conversation) => isWorktreeGoing(conversation) && 'stop-in-progress';
const roomInQueue: Guard = (conversation) =>
  waitingPrompts(conversation).length >= MAX_QUEUED_PROMPTS && 'queue-full';
const somethingQueued: Guard = (conversation) => waitingPrompts(conversation).length === 0 && 'not-queued';
const approvalPending: Guard = ({ questions }) => questions.length === 0 && 'approval-not-pending';
const hostConnected: Guard = ({ run }) => run.hostAway && 'host-away';
const roomForDraft: Guard = (conversation, { grant }) =>
  roomForDrafts(conversation, grant.actor) <= 0 && 'too-many-drafts';
const roomForUpload: Guard = ({ uploads }, { grant }) =>
  uploads.filter(({ actor }) => actor === grant.actor).length >= MAX_UNSENT_UPLOADS && 'too-many-uploads';
const roomForConfirmation: Guard = ({ confirmations }, { grant }) =>
  confirmations.filter(({ actor }) => actor === grant.actor).length >= MAX_CONFIRMATIONS_PER_ACTOR &&
  'too-many-confirmations';

const anythingToConfirm: Guard = (_conversation, { grant }) =>
  !CONFIRMABLE.some((operation) => isCapableOf(grant, operation)) && 'not-granted';

const control = [currentTarget, inControl];

/** Each operation's capability, then its guards in the order of checking: target, control, state. */
const RULES: Record<Operation, [Capability, ...Guard[]]> = {
  observe: ['observe'],
  'list-drafts': ['draft'],
  'create-draft': ['draft', notArchived, roomForDraft],
  'update-draft': ['draft', notArchived],
  'discard-draft': ['draft'],
  'begin-upload': ['upload', notArchived, roomForUpload],
  'append-upload': ['upload', notArchived],
  'complete-upload': ['upload', notArchived],
  'discard-upload': ['upload'],
  'issue-confirmation': ['confirm', anythingToConfirm, currentTarget, roomForConfirmation],
  'answer-confirmation': ['confirm', anythingToConfirm, currentTarget],
  takeover: ['take-control', currentTarget, admissionOpen, notInControl],
  'acquire-recovery-control': ['recover-control', currentTarget, admissionClosed, notInControl],
  prompt: ['send', ...control, admissionOpen, roomInQueue],
  'edit-queued': ['send', ...control, somethingQueued],
  'cancel-queued': ['send', ...control, somethingQueued],
  approval: ['approve', ...control, approvalPending, admissionOpen, hostConnected],
  interrupt: ['interrupt', ...control, admissionOpen],
  'force-stop': ['force-stop', ...control, notStopped, noForceStop],
  recover: ['recover', ...control, stopped, notArchived, worktreeStays],
};

export function isCapableOf(grant: Grant, operation: Operation): boolean {
  return grant.capabilities.includes(RULES[operation][0]);
}

/** Why an operation would be refused whatever its arguments. Both admission and `clientView` ask this. */
export function obstacleTo(
  operation: Operation,
  conversation: Conversation,
  caller: Requester,
): ReasonCode | null {
  if (!isCapableOf(caller.grant, operation)) return 'not-granted';
  if (isReadOnlyImport(conversation) && !READS.includes(operation)) return 'read-only';
  const [, ...guards] = RULES[operation];
  for (const guard of guards) {
    const reason = guard(conversation, caller);
    if (reason) return reason;
  }
  return null;
}
