import { digestOf } from '../../../contracts/digest.js';
import type {
  ClientRequest,
  Command,
  Connection,
  Grant,
  Operation,
  ReasonCode,
} from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import { acquireRecoveryControl, takeOver } from '../access/control.js';
import { createDraft, discardDraft, updateDraft } from '../prompts/drafts.js';
import { cancelQueued, editQueued, queuePrompt } from '../prompts/queue.js';
import { appendUpload, beginUpload, chunkBytes, completeUpload, discardUpload } from '../prompts/uploads.js';
import { recover } from '../runs/runs.js';
import type { Conversation, Evolvers } from '../state/conversation.js';
import type { ConversationEvent, RequestEvent } from '../state/events.js';
import { activeGrant, byId, hasPassed, timeAfter } from '../state/queries.js';
import { Refusal, type Admitted, type Lookups } from '../state/request.js';
import type { HeldCommand } from '../state/shapes.js';
import { storedText } from '../state/stored-text.js';
import { forceStop, interrupt } from '../stops/begin-stop.js';
import { answerConfirmation, issueConfirmation } from '../stops/confirmations.js';
import { answerApproval } from '../turns/approvals.js';
import { isCapableOf, obstacleTo } from './guards.js';

const REFUSAL_WINDOW_MS = 60_000;

const MAX_LOGGED_REFUSALS_PER_MINUTE = 20;

export interface Submission {
  request: ClientRequest;
  actor: string;
  channelRef: string;
  /** The digest of the command that this actor has already had admitted under the same id, if any. */
  earlierDigest: string | undefined;
  lookups: Lookups;
}

type Change = Exclude<Operation, 'observe' | 'list-drafts'>;

const DECIDERS: { [O in Change]: (conversation: Conversation, request: Admitted<O>) => ConversationEvent[] } =
  {
    'create-draft': createDraft,
    'update-draft': updateDraft,
    'discard-draft': discardDraft,
    'begin-upload': beginUpload,
    'append-upload': appendUpload,
    'complete-upload': completeUpload,
    'discard-upload': discardUpload,
    'issue-confirmation': issueConfirmation,
    'answer-confirmation': answerConfirmation,
    takeover: takeOver,
    'acquire-recovery-control': acquireRecoveryControl,
    prompt: queuePrompt,
    'edit-queued': editQueued,
    'cancel-queued': cancelQueued,
    approval: answerApproval,
    interrupt,
    'force-stop': forceStop,
    recover,
  };

/** These are not over when they are admitted. Later events say how they end. */
const ENDING_LATER: Operation[] = [
  'takeover',
  'acquire-recovery-control',
  'prompt',
  'approval',
  'interrupt',
  'force-stop',
  'recover',
];

/** Decides a client's request, or throws a `Refusal`. A read and a repeat give no events. */
export function admit(
  conversation: Conversation,
  submission: Submission,
  context: CommandContext,
): ConversationEvent[] {
  const { request, earlierDigest, lookups } = submission;
  const { command, target } = request;
  const { connection, grant } = requireStanding(conversation, submission, context.at);

  const operationDigest = digestOf(command);
  if (earlierDigest === operationDigest) return [];
  if (earlierDigest !== undefined) throw new Refusal('request-id-reused');

  if (command.operation === 'issue-confirmation' && !isCapableOf(grant, command.operationToConfirm))
    throw new Refusal('not-granted');
  const obstacle = obstacleTo(command.operation, conversation, { grant, connection: connection.id, target });
  if (obstacle) throw new Refusal(obstacle);
  if (command.operation === 'observe' || command.operation === 'list-drafts') return [];

  const decide = DECIDERS[command.operation] as (
    conversation: Conversation,
    request: Admitted,
  ) => ConversationEvent[];
  return [
    {
      type: 'request-admitted',
      request: context.id,
      clientRequest: request.id,
      connection: connection.id,
      target,
      operationDigest,
      command: heldCommand(command, context.id, lookups),
      receipt: ENDING_LATER.includes(command.operation) ? 'admitted' : 'finished',
    },
    ...decide(conversation, { ...context, command, connection, grant, lookups }),
  ];
}

/** What a refusal leaves in the log. It does not use up the request's id. */
export function recordRefusal(
  conversation: Conversation,
  actor: string,
  { id, command }: ClientRequest,
  reason: ReasonCode,
  at: string,
): ConversationEvent[] {
  const events: ConversationEvent[] = [];
  const window = conversation.refusals.find(
    (candidate) => candidate.actor === actor && !hasPassed(candidate.endsAt, at),
  );
  if ((window?.count ?? 0) < MAX_LOGGED_REFUSALS_PER_MINUTE) {
    events.push({ type: 'request-refused', actor, clientRequest: id, operation: command.operation, reason });
  }
  if (
    reason === 'digest-mismatch' &&
    'upload' in command &&
    conversation.uploads.some((upload) => upload.id === command.upload)
  ) {
    events.push({ type: 'upload-rejected', upload: command.upload });
  }
  return events;
}

function requireStanding(
  conversation: Conversation,
  { request, actor, channelRef }: Submission,
  at: string,
): { connection: Connection; grant: Grant } {
  const grant = activeGrant(conversation, actor, at);
  // A grant's connections end with it, so its absence is the truer answer.
  if (!grant) throw new Refusal('not-granted');
  const connection = conversation.connections.find(({ id }) => id === request.connection);
  if (connection?.state !== 'connected' || connection.authenticatedChannelRef !== channelRef)
    throw new Refusal('not-attached');
  if (grant.revision !== connection.grantRevision) throw new Refusal('not-granted');
  return { connection, grant };
}

function heldCommand(command: Command, request: string, lookups: Lookups): HeldCommand {
  if (command.operation === 'append-upload') {
    const { dataBase64, ...rest } = command;
    return { ...rest, bytes: chunkBytes(command) };
  }
  return 'text' in command
    ? { ...command, text: lookups.text?.stored ?? storedText(command.text, request) }
    : command;
}

export const requestEvolvers: Evolvers<RequestEvent> = {
  'request-admitted'(conversation, { connection, command }) {
    const { actor, grantRevision } = byId(conversation.connections, connection);
    conversation.request = { actor, grantRevision, command };
  },

  'request-refused'(conversation, { actor }, at) {
    conversation.refusals = conversation.refusals.filter(({ endsAt }) => !hasPassed(endsAt, at));
    const window = conversation.refusals.find((candidate) => candidate.actor === actor);
    if (window) window.count += 1;
    else conversation.refusals.push({ actor, endsAt: timeAfter(at, REFUSAL_WINDOW_MS), count: 1 });
  },
};
