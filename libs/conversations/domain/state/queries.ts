import {
  chargeOf,
  LANDING_STEPS,
  type Connection,
  type Grant,
  type QueueItem,
  type Receipt,
  type Target,
} from '../../../contracts/index.js';
import type { Conversation } from './conversation.js';
import type { UnrunState } from './shapes.js';

function isRunning(state: Receipt['state']): boolean {
  return state === 'dispatched' || state === 'acknowledged' || state === 'working';
}

export function isUnderWay(state: Receipt['state']): boolean {
  return state === 'queued' || isRunning(state);
}

/** Ended with neither a turn that is known of, nor a draft to show for it. */
export function neverRan(state: QueueItem['state']): state is UnrunState {
  return state === 'delivery-unknown' || state === 'dispatch-refused' || state === 'recovery-failed';
}

export function waitingPrompts({ queue }: Conversation): QueueItem[] {
  return queue.filter(({ state }) => state === 'queued');
}

/** The harness is given one prompt at a time. */
export function runningPrompt({ queue }: Conversation): QueueItem | undefined {
  return queue.find(({ state }) => isRunning(state));
}

/** The id of the turn under way, whoever began it. A dispatched prompt waits for the harness's own. */
export function runningTurn(conversation: Conversation): string | undefined {
  return conversation.run.ownTurn ?? runningPrompt(conversation)?.id;
}

/** Whether a turn runs or waits. */
export function isWorking({ run, queue }: Conversation): boolean {
  return run.ownTurn !== null || queue.some(({ state }) => isUnderWay(state));
}

export function hasBackgroundWork({ calls }: Conversation): boolean {
  return calls.some(({ background }) => background === 'running');
}

export function targetOf({ id, binding }: Conversation): Target {
  const { branch, execution, controllerGeneration } = binding;
  return { conversation: id, branch, execution, controllerGeneration };
}

/** For ids that come from events or from the state, where a miss is a bug and not a bad request. */
export function byId<Item extends { id: string }>(items: Item[], id: string): Item {
  const item = items.find((candidate) => candidate.id === id);
  if (!item) throw new Error(`The conversation holds nothing with the id ${id}.`);
  return item;
}

export function timeAfter(at: string, milliseconds: number): string {
  return new Date(Date.parse(at) + milliseconds).toISOString();
}

export function hasPassed(time: string, now: string): boolean {
  return Date.parse(time) <= Date.parse(now);
}

/** Goes by the clock as well as by the log, so a grant is over before the event of its expiry is stored. */
export function activeGrant(conversation: Conversation, actor: string, at: string): Grant | undefined {
  return conversation.grants.find(
    (grant) => grant.actor === actor && grant.state === 'active' && !hasPassed(grant.expiresAt, at),
  );
}

/** Goes by the log alone, as a projection must. */
export function observingGrants(grants: Grant[]): Grant[] {
  return grants.filter(({ state, capabilities }) => state === 'active' && capabilities.includes('observe'));
}

export function controllerOf({ connections, binding }: Conversation): Connection | undefined {
  return connections.find(({ id }) => id === binding.controllerConnection);
}

export function payerOf({ worker, creator }: Conversation, author: string): string {
  return author === worker ? creator : author;
}

export function isBudgetSpent({ budget, spent }: Conversation): boolean {
  return budget !== null && chargeOf(spent) >= budget;
}

export function isReadOnlyImport({ imported }: Conversation): boolean {
  return imported?.continued === false;
}

export function isBeingForceStopped({ binding }: Conversation): boolean {
  return binding.state === 'stopping';
}

/** A revocation closes admission too, but lets the turn go on. */
export function isTurnBeingStopped({ run }: Conversation): boolean {
  return run.stopping !== null && run.stopping.mode !== 'revocation';
}

export function isLanding({ landing }: Conversation): boolean {
  return landing !== undefined && landing.state in LANDING_STEPS;
}

export function isWorktreeGoing({ closing, pullRequest }: Conversation): boolean {
  return closing !== undefined && pullRequest?.state !== 'open';
}

export function isUndoing({ undo }: Conversation): boolean {
  return undo !== undefined && undo.outcome === undefined;
}

/** For an evolver, as a turn begins. */
export function forgetEndedCalls(conversation: Conversation): void {
  conversation.calls = conversation.calls.filter(({ background }) => background === 'running');
}
