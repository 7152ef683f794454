import type { Approval, QueueItem, SessionState } from '../../../../libs/client/index.js';
import { controllerOf } from '../../../../libs/client/session/state.js';
import { isBeingEdited } from '../../../../libs/contracts/being-edited.js';
import { allowableIn } from '../../../../libs/contracts/intents.js';
import { NEXT_STEP_LABELS, type NextStep } from '../../../../libs/contracts/status-labels.js';
import { counted, shortId } from '../../terminal/output.js';
import { holderOfControl } from '../open-conversation.js';
import { canAllow } from './approval.js';
import type { Lookups } from './lookups.js';
import { linesOf, type Line } from './terminal.js';

const QUEUE_LINES = 3;
const LONG_WAIT_SECONDS = 10;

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
  const summary = [activityOf(state), controlOf(state), ...watchersOf(state), '/help', lookups.model(state)]
    .filter(Boolean)
    .join(' · ');
  return [
    ...queue.map((text): Line => ({ text, mark: '  ', style: 'dim', brief: true })),
    { text: summary, mark: '─ ', style: state.status === 'live' ? 'dim' : 'yellow' },
    ...(state.status === 'live' && state.approvals.length + state.questions.length === 0
      ? reasonLines(state)
      : []),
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

function activityOf({ status: contact, conversationStatus: status }: SessionState): string {
  if (contact !== 'live') return 'Reconnecting';
  if (!status) return 'No status';
  const seconds = Math.floor((Date.now() - Date.parse(status.since)) / 1000);
  if (status.state !== 'working' || seconds < LONG_WAIT_SECONDS) return status.label;
  return `${status.label} for ${seconds < 60 ? '' : `${Math.floor(seconds / 60)} min `}${seconds % 60} s`;
}

function reasonLines({ conversationStatus: status, view }: SessionState): Line[] {
  if (
    !status?.reason ||
    (status.next.includes('send') &&
      status.state === 'idle' &&
      status.code !== 'background' &&
      status.code !== 'planning')
  )
    return [];
  const id = shortId(view?.target.conversation ?? '');
  const ways: Partial<Record<NextStep, string>> = {
    'try-again': '/again',
    'raise-budget': `decklog budget ${id} DOLLARS`,
    'hand-over': `decklog land ${id} --hand-over`,
    compact: '/compact',
    ...(status.code === 'background' && { interrupt: 'Ctrl-C' }),
    resume: '/resume, or type a prompt',
    restore: `decklog archive ${id} --restore`,
    continue: `decklog continue ${id}`,
    ...(status.state === 'uncertain' && { 'force-stop': `decklog stop ${id} --force` }),
  };
  const steps = status.next.flatMap((step) => (ways[step] ? `${NEXT_STEP_LABELS[step]}: ${ways[step]}` : []));
  const retry = status.retry ? [`Retry ${status.retry.attempt} of ${status.retry.maxAttempts}.`] : [];
  return [
    {
      text: [...retry, status.reason, ...steps].join(' '),
      mark: '  ',
      style: status.state === 'failed' ? 'red' : 'yellow',
    },
  ];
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
  const people = state.crowd ?? new Set(present).size;
  const watchers = people - new Set(present.filter((actor) => named.includes(actor))).size;
  return watchers > 0 ? [`${watchers} watching`] : [];
}
