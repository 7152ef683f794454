import type { Approval, QueueItem, SessionState } from '../../../../libs/client/index.js';
import { controllerOf } from '../../../../libs/client/session/state.js';
import { isBeingEdited } from '../../../../libs/contracts/being-edited.js';
import { allowableIn } from '../../../../libs/contracts/intents.js';
import { isImported } from '../../../../libs/contracts/read-only.js';
import { counted } from '../../terminal/output.js';
import { holderOfControl } from '../open-conversation.js';
import { canAllow } from './approval.js';
import { linesOf, type Line } from './terminal.js';
import type { Lookups } from './transcript-printer.js';

const QUEUE_LINES = 3;

/** Only its author can send a prompt again. */
export function ownUndelivered({ undelivered, grant }: SessionState): QueueItem[] {
  return undelivered.filter(({ actor }) => actor === grant?.actor);
}

/** What stands between the transcript and the composer. */
export function statusLines(state: SessionState, asked: Approval | undefined, lookups: Lookups): Line[] {
  const waiting = state.queue.filter(
    (item, index) => item.state === 'queued' && (index > 0 || isBeingEdited(item)),
  );
  const queue = waiting
    .slice(0, QUEUE_LINES)
    .map(
      (item) => `${isBeingEdited(item) ? 'waits for an edit' : 'queued'}: ${lookups.promptText(item) ?? ''}`,
    );
  if (waiting.length > QUEUE_LINES) queue.push(`and ${waiting.length - QUEUE_LINES} more`);
  const returned = state.drafts.filter(({ recoveredFrom }) => recoveredFrom).length;
  if (returned > 0)
    queue.push(`${counted(returned, 'prompt')} came back unsent · /again sends, /discard drops`);
  const undelivered = ownUndelivered(state).length;
  if (undelivered > 0) queue.push(`${counted(undelivered, 'prompt')} may not have run · /again sends`);
  const summary = [activityOf(state), controlOf(state), ...watchersOf(state), '/help'].join(' · ');
  return [
    ...queue.map((text): Line => ({ text, mark: '  ', style: 'dim', brief: true })),
    { text: summary, mark: '─ ', style: state.status === 'live' ? 'dim' : 'yellow' },
    ...(asked ? linesOf(questionOf(asked), { style: 'yellow' }) : []),
  ];
}

function questionOf(approval: Approval): string {
  const denial = 'n denies, /deny WHY explains';
  if (!canAllow(approval)) return `${approval.tool}: ${denial}`;
  const allowable = allowableIn(approval.intentDisplay.text);
  const always = allowable
    ? `\n/always allows this ${allowable.covers} from now on, /always workspace for everyone`
    : '';
  return `Allow ${allowable?.covers === 'host' ? 'the connection' : approval.tool}? y allows, ${denial}${always}`;
}

function activityOf({ status, binding, approvals, queue }: SessionState): string {
  if (status !== 'live') return 'reconnecting';
  if (binding && isImported(binding)) return 'imported, read-only (see decklog continue)';
  if (binding?.state === 'stopped') return 'stopped (a prompt resumes it)';
  if (binding?.state === 'uncertain') return 'uncertain (see decklog stop --force)';
  if (binding?.state !== 'active') return binding?.state === 'stopping' ? 'stopping' : 'starting';
  if (approvals.length > 0) return `waiting for ${counted(approvals.length, 'approval')}`;
  return queue.length > 0 ? 'working' : 'ready';
}

function controlOf(state: SessionState): string {
  const controller = controllerOf(state);
  const offer = state.grant?.capabilities.includes('take-control') ? ' (/takeover)' : '';
  switch (holderOfControl(state)) {
    case 'here':
      return 'you have control';
    case 'nobody':
      return 'nobody has control';
    case 'you-elsewhere':
      return `you have control elsewhere${offer}`;
    case 'another':
      return `${controller?.actor ?? ''} ${controller?.state === 'connected' ? '' : 'is away and '}has control${offer}`;
  }
}

function watchersOf(state: SessionState): string[] {
  const named = [state.grant?.actor, controllerOf(state)?.actor];
  const present = state.connections.filter(({ state }) => state === 'connected').map(({ actor }) => actor);
  const watchers = new Set(present.filter((actor) => !named.includes(actor)));
  return watchers.size > 0 ? [`${watchers.size} watching`] : [];
}
