import { randomUUID } from 'node:crypto';
import { actorStreams, revokeToken } from '../../../libs/access/index.js';
import { ALL_WITHHOLDINGS, withholdingStreams } from '../../../libs/audit/index.js';
import {
  conversationStreams,
  forceStopUnasked,
  noteLostHistory,
  revokeGrant,
  type Conversation,
  type ConversationEvent,
  type CommandContext,
} from '../../../libs/conversations/index.js';
import type { EventLog } from '../../../libs/event-log/index.js';
import {
  CommandLoop,
  streamName,
  type DomainEvent,
  type Metadata,
  type SnapshotSource,
  type Decider,
} from '../../../libs/event-sourcing/index.js';
import { executionStreams, loseRunner } from '../../../libs/executions/index.js';
import { cancel, taskStreams } from '../../../libs/tasks/index.js';
import type { ReadModels } from '../storage/read-models.js';
import type { EarlierHistory } from './earlier-history.js';

const OUTPUT_LOST = 'The log was put back from an older copy, which lacks a part of this execution.';

export type RepairAction =
  | 'withhold-secret'
  | 'revoke-token'
  | 'stop-agent'
  | 'revoke-grant'
  | 'mark-conversation'
  | 'cancel-task'
  | 'fail-execution';

/** One thing to do to an older log, so that it allows nothing which the lost history had ended. */
export interface Repair {
  action: RepairAction;
  stream: string;
  /** The id of the token, grant or withholding. */
  subject?: string;
  apply: (log: EventLog, metadata: Metadata) => Promise<unknown>;
}

/** Planned from the state that the log has now, so a run that was cut off can be made again. */
export function planRepairs(earlier: EarlierHistory, present: ReadModels, cutStreams: string[]): Repair[] {
  const cut = ({ category }: { category: string }): string[] =>
    cutStreams
      .filter((name) => name.startsWith(`${category}-`))
      .map((name) => name.slice(category.length + 1));
  const isCut = new Set(cut(conversationStreams));
  const conversations = new Set([...isCut, ...present.conversations.listings.wakeful()]);
  return [
    ...withholdings(earlier, present),
    ...cut(actorStreams).flatMap((id) => revocations(earlier, present, id)),
    ...[...conversations].flatMap((id) => conversationRepairs(earlier, present, id, isCut.has(id))),
    ...cut(taskStreams).flatMap((id) => cancellation(earlier, present, id)),
    ...failures(earlier, present),
  ];
}

function withholdings(earlier: EarlierHistory, { withheld }: ReadModels): Repair[] {
  const repair = repairsOf(withholdingStreams, withheld.projection, ALL_WITHHOLDINGS);
  return earlier
    .stateOf(withholdingStreams, ALL_WITHHOLDINGS)
    .filter(({ secret }) => !withheld.inForce.some((held) => held.secret === secret))
    .map(({ id, secret, reason, by }) =>
      repair('withhold-secret', () => [{ type: 'secret-withheld', withholding: id, secret, reason, by }], id),
    );
}

/** A link that was used has ended too. A token that the earlier history never knew was issued since. */
function revocations(earlier: EarlierHistory, { actors }: ReadModels, actor: string): Repair[] {
  const repair = repairsOf(actorStreams, actors, actor);
  const kept = earlier.stateOf(actorStreams, actor).tokens.map(({ id }) => id);
  return (actors.lastReadable(actor)?.state.tokens ?? [])
    .filter(({ id, hash }) => earlier.knewToken(hash) && !kept.includes(id))
    .map(({ id }) =>
      repair(
        'revoke-token',
        (state) => (state.tokens.some((token) => token.id === id) ? revokeToken(state, id) : []),
        id,
      ),
    );
}

function conversationRepairs(
  earlier: EarlierHistory,
  present: ReadModels,
  id: string,
  isCut: boolean,
): Repair[] {
  const conversation = present.conversations.projection.lastReadable(id)?.state;
  if (!conversation) return [];
  const repairs = repairsOf(conversationStreams, present.conversations.projection, id);
  const repair = (
    action: RepairAction,
    decide: (state: Conversation, context: CommandContext) => ConversationEvent[],
    subject?: string,
  ): Repair =>
    repairs(action, (state, at) => (state ? decide(state, { id: randomUUID(), at }) : []), subject);
  // A stopped stream has had its agent ended, and takes no notice.
  const isReadable = present.conversations.latest(id) !== undefined;
  const isRunning = isReadable && conversation.binding.state !== 'stopped';
  return [
    ...(isRunning
      ? [repair('stop-agent', (state, context) => forceStopUnasked(state, 'log-accepted', context))]
      : []),
    ...conversation.grants
      .filter((grant) => earlier.endedGrant(id, grant.id))
      .map((grant) =>
        repair('revoke-grant', (state, context) => revokeGrant(state, grant.id, context), grant.id),
      ),
    ...((isCut && isReadable) || isRunning ? [repair('mark-conversation', noteLostHistory)] : []),
  ];
}

/** A task that had ended would otherwise run again. */
function cancellation(earlier: EarlierHistory, { tasks }: ReadModels, id: string): Repair[] {
  const [before, now] = [earlier.stateOf(taskStreams, id), tasks.projection.lastReadable(id)?.state];
  if (!before || !now || cancel(before).length > 0 || cancel(now).length === 0) return [];
  return [repairsOf(taskStreams, tasks.projection, id)('cancel-task', (task) => (task ? cancel(task) : []))];
}

/** A reporter no longer has what it was told is stored, so it cannot fill the gap. */
function failures(earlier: EarlierHistory, { executions }: ReadModels): Repair[] {
  return executions.listings
    .watched()
    .filter(({ id, execution }) => earlier.hadMoreOf(id, execution.lastSequence))
    .map(({ id }) =>
      repairsOf(
        executionStreams,
        executions.streams,
        id,
      )('fail-execution', (execution, at) =>
        execution ? loseRunner(execution, { id, heardAt: execution.heardAt, message: OUTPUT_LOST }, at) : [],
      ),
    );
}

function repairsOf<State, F extends DomainEvent>(
  kind: Decider<State, F>,
  snapshots: SnapshotSource<State>,
  id: string,
) {
  return (action: RepairAction, decide: (state: State, at: string) => F[], subject?: string): Repair => ({
    action,
    stream: streamName(kind, id),
    subject,
    apply: (log, metadata) => new CommandLoop(log, kind, snapshots).execute(id, metadata, decide),
  });
}
