import {
  Actors,
  actorStreams,
  changeRole,
  removePerson,
  revokeToken,
  type ActorEvent,
  type ActorState,
} from '../../access/index.js';
import {
  AllowRules,
  allowRuleStreams,
  Conversations,
  conversationStreams,
  forceStopUnasked,
  noteLostHistory,
  revokeGrant,
  revokeRule,
} from '../../conversations/index.js';
import type { EventLog } from '../../event-log/index.js';
import {
  ALL_ERASURES,
  CommandLoop,
  Erasures,
  erasureStreams,
  idOf,
  Projector,
  States,
  streamName,
  type Decide,
  type DomainEvent,
  type Metadata,
} from '../../event-sourcing/index.js';
import { Executions, ExecutionStates, loseRunner } from '../../executions/index.js';
import { cancel, Tasks, taskStreams } from '../../tasks/index.js';
import { ALL_WITHHOLDINGS, WithheldSecrets, withholdingStreams } from '../../withholding/index.js';
import { EarlierHistory } from './earlier-history.js';

const OUTPUT_LOST = 'The log was put back from an older copy, which lacks a part of this execution.';

export type RepairAction =
  | 'withhold-secret'
  | 'erase-again'
  | 'revoke-token'
  | 'restore-actor'
  | 'stop-agent'
  | 'revoke-grant'
  | 'revoke-rule'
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
export function planRepairs(earlier: EarlierHistory, present: Projector, cutStreams: string[]): Repair[] {
  const cut = ({ category }: { category: string }): string[] =>
    cutStreams.filter((name) => name.startsWith(`${category}-`)).map(idOf);
  const isCut = new Set(cut(conversationStreams));
  const conversations = new Set([...isCut, ...present.get(Conversations).withPendingWork()]);
  return [
    ...withholdings(earlier, present),
    ...cut(actorStreams).flatMap((id) => revocations(earlier, present, id)),
    ...cut(actorStreams).flatMap((id) => standing(earlier, present, id)),
    ...cut(allowRuleStreams).flatMap((id) => revokedRules(earlier, present, id)),
    ...[...conversations].flatMap((id) => conversationRepairs(earlier, present, id, isCut.has(id))),
    ...cut(taskStreams).flatMap((id) => cancellation(earlier, present, id)),
    ...failures(earlier, present),
    ...erasures(earlier, present),
  ];
}

function withholdings(earlier: EarlierHistory, present: Projector): Repair[] {
  const withheld = present.get(WithheldSecrets);
  const repair = repairsOf(withheld, ALL_WITHHOLDINGS);
  return earlier
    .stateOf(withholdingStreams, ALL_WITHHOLDINGS)
    .filter(({ secret }) => !withheld.inForce.some((held) => held.secret === secret))
    .map(({ id, secret, reason, by }) =>
      repair('withhold-secret', () => [{ type: 'secret-withheld', withholding: id, secret, reason, by }], id),
    );
}

/** A link that was used has ended too. A token that the earlier history never knew was issued since. */
function revocations(earlier: EarlierHistory, present: Projector, actor: string): Repair[] {
  const actors = present.get(Actors);
  const repair = repairsOf(actors, actor);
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

/** A removal, a change of role, or a new admin token. */
function standing(earlier: EarlierHistory, present: Projector, id: string): Repair[] {
  const { role, heir, successors = {} } = earlier.stateOf(actorStreams, id);
  const lost = (actor: ActorState): ActorEvent[] => [
    ...(heir === undefined ? [] : removePerson(actor, id, heir)),
    ...(role && actor.role ? changeRole(actor, id, role) : []),
    ...Object.entries(successors)
      .filter(([from]) => !actor.successors?.[from])
      .map(([from, to]) => ({ type: 'admin-token-replaced' as const, from, to })),
  ];
  const actors = present.get(Actors);
  const actor = actors.find(id);
  return actor && lost(actor).length > 0 ? [repairsOf(actors, id)('restore-actor', lost)] : [];
}

function revokedRules(earlier: EarlierHistory, present: Projector, stream: string): Repair[] {
  const rules = present.get(AllowRules);
  const kept = earlier.stateOf(allowRuleStreams, stream).map(({ id }) => id);
  return (rules.find(stream) ?? [])
    .filter(({ id }) => !kept.includes(id))
    .map(({ id }) => repairsOf(rules, stream)('revoke-rule', (state) => revokeRule(state, id), id));
}

function conversationRepairs(
  earlier: EarlierHistory,
  present: Projector,
  id: string,
  isCut: boolean,
): Repair[] {
  const conversation = present.get(Conversations).lastReadable(id)?.state;
  if (!conversation) return [];
  const repair = repairsOf(present.get(Conversations), id);
  // A stopped stream has had its agent ended, and takes no notice.
  const isReadable = present.get(Conversations).latest(id) !== undefined;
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
function cancellation(earlier: EarlierHistory, present: Projector, id: string): Repair[] {
  const tasks = present.get(Tasks);
  const [before, now] = [earlier.stateOf(taskStreams, id), tasks.lastReadable(id)?.state];
  if (!before || !now || cancel(before).length > 0 || cancel(now).length === 0) return [];
  return [repairsOf(tasks, id)('cancel-task', cancel)];
}

/** A reporter no longer has what it was told is stored, so it cannot fill the gap. */
function failures(earlier: EarlierHistory, present: Projector): Repair[] {
  return present
    .get(Executions)
    .watched()
    .filter(({ id, execution }) => earlier.hadMoreOf(id, execution.lastSequence))
    .map(({ id }) =>
      repairsOf(present.get(ExecutionStates), id)('fail-execution', (execution, { at }) =>
        loseRunner(execution, { id, heardAt: execution.heardAt, message: OUTPUT_LOST }, at),
      ),
    );
}

/** The next server to start carries them out. */
function erasures(earlier: EarlierHistory, present: Projector): Repair[] {
  const held = present.get(Erasures);
  return earlier
    .stateOf(erasureStreams, ALL_ERASURES)
    .filter(({ id }) => !held.all.some((one) => one.id === id))
    .map(({ id: erasure, type: kind, by, reason, streams }) =>
      repairsOf(held, ALL_ERASURES)(
        'erase-again',
        () => [{ type: 'erasure-ordered', erasure, kind, by, reason, streams }],
        erasure,
      ),
    );
}

function repairsOf<State, F extends DomainEvent>(states: States<State, F>, id: string) {
  return (action: RepairAction, decide: Decide<NonNullable<State>, F>, subject?: string): Repair => ({
    action,
    stream: streamName(states.decider, id),
    subject,
    apply: (log, metadata) =>
      new CommandLoop(log, states.decider, states).execute(id, metadata, (state, context) =>
        state ? decide(state, context) : [],
      ),
  });
}
