import { CALL_LABELS, MODEL_PROBLEMS, type CallMark, type CallState } from '../../../contracts/index.js';
import { NETWORK_TOOL } from '../../../contracts/intents.js';
import type { AskedQuestion, Conversation } from '../../domain/state/conversation.js';
import type { ConversationEvent } from '../../domain/state/events.js';
import { byId, isTurnBeingStopped } from '../../domain/state/queries.js';
import { MarkWriter, type EventOf } from './mark-writer.js';

/** What became of a turn's calls and answers. `before` is the conversation just before the event. */
export function markTurn(marks: MarkWriter, event: ConversationEvent, before: Conversation): void {
  const { memory } = marks;
  switch (event.type) {
    case 'import-continued':
      memory.lastMessage = event.lastEntry.slice(0, event.lastEntry.lastIndexOf('.'));
      return;
    case 'message-ended':
      return endMessage(marks, event, before);
    case 'tool-started':
      return openCall(marks, event.call);
    case 'approval-projected':
      return moveCall(marks, byId(before.questions, event.decision).call, 'waiting');
    case 'decision-answered':
      return answer(marks, event, byId(before.questions, event.decision));
    case 'decision-closed':
      return moveCall(marks, byId(before.questions, event.decision).call, 'queued');
    case 'tool-ended':
      // Only its result, which comes next, says whether it went well.
      if (Object.hasOwn(memory.openCalls, event.call))
        memory.openCalls[event.call] = event.blocked ? 'blocked' : event.outcome;
      return;
    case 'background-changed':
      return moveInBackground(marks, event);
    case 'own-turn-started': {
      const text = 'The agent goes on by itself. Nobody prompted this.';
      return marks.put({ type: 'own-turn', id: `own-turn.${marks.step.head.revision}`, text });
    }
    case 'model-retry-scheduled':
      return retry(marks, event);
    case 'own-turn-ended':
    case 'turn-settled': {
      const code = event.code ?? 'model-error';
      if (event.failure === null) memory.doubtfulAnswer = null;
      if (event.failure === 'model-error')
        marks.put({ type: 'failure', id: `${event.item}.failure`, code, text: MODEL_PROBLEMS[code] });
      return;
    }
    default:
      return;
  }
}

/** However it ended, nothing of it is still to come. */
export function markEndOfTurn(marks: MarkWriter): void {
  const { openCalls, doubtfulAnswer } = marks.memory;
  for (const [call, outcome] of Object.entries(openCalls))
    endCall(marks, call, outcome === 'completed' ? 'done' : undefined);
  if (doubtfulAnswer !== null) cutAnswer(marks, doubtfulAnswer);
  marks.memory.doubtfulAnswer = null;
}

function endMessage(
  marks: MarkWriter,
  { message, nativeEntry, content }: EventOf<'message-ended'>,
  before: Conversation,
): void {
  const { memory } = marks;
  const isStopping = isTurnBeingStopped(before);
  // A message that Decklog ends in the harness's stead is its own native entry.
  const isAbandoned = nativeEntry === message;
  memory.lastMessage = message;
  if (byId(before.openMessages, message).role === 'assistant') {
    if (isAbandoned) cutAnswer(marks, message);
    else if (isStopping) memory.doubtfulAnswer = message;
  }
  for (const block of content) {
    if (block.type === 'tool-call') openCall(marks, block.call);
    if (block.type !== 'tool-result' || isAbandoned) continue;
    const outcome = memory.openCalls[block.call];
    const hasRunToItsEnd =
      (outcome === 'completed' || outcome === 'blocked') && !(block.isError && isStopping);
    const state = outcome === 'blocked' ? outcome : block.isError ? 'failed' : 'done';
    endCall(marks, block.call, hasRunToItsEnd ? state : undefined);
  }
}

/** From here on it is the work that ends the call, and not its result. */
function moveInBackground(marks: MarkWriter, { call: id, state }: EventOf<'background-changed'>): void {
  const call = marks.find('call', id);
  if (call) marks.put({ ...call, state, text: CALL_LABELS[state] });
  Reflect.deleteProperty(marks.memory.openCalls, id);
}

function cutAnswer(marks: MarkWriter, message: string): void {
  marks.put({ type: 'cut-answer', id: `${message}.cut`, message, text: 'This answer was cut off.' });
}

function retry(
  marks: MarkWriter,
  { code, attempt, maxAttempts, nextAt }: EventOf<'model-retry-scheduled'>,
): void {
  const { memory, step } = marks;
  const earlier = attempt > 1 ? marks.find('retry', memory.retryMark) : undefined;
  const id = (memory.retryMark = earlier?.id ?? `retry.${step.head.revision}`);
  const notices = [earlier?.notices ?? [], memory.lastMessage ?? []].flat();
  const text = `Retry ${attempt} of ${maxAttempts}. ${MODEL_PROBLEMS[code]}`;
  marks.put({ type: 'retry', id, code, attempt, maxAttempts, nextAt, notices, text });
}

function answer(
  marks: MarkWriter,
  { allow, by, rule }: EventOf<'decision-answered'>,
  { id, call, tool, intent }: AskedQuestion,
): void {
  // Nobody denied a call that came too late for its turn.
  if (by === 'decklog:stop') return;
  if (marks.find('call', call)) return moveCall(marks, call, allow ? 'running' : 'denied', { by, rule });
  if (allow) return;
  const text = `${tool === NETWORK_TOOL ? 'A connection' : 'A dialog'} was denied by ${deniedBy({ by, rule })}.`;
  marks.put({ type: 'denial', id, tool, intent: typeof intent === 'string' ? intent : null, by, rule, text });
}

function deniedBy({ by, rule }: Pick<CallMark, 'by' | 'rule'>): string {
  if (by === 'decklog:policy') return rule === null ? 'the policy' : `the policy (${rule})`;
  return by === null || by.startsWith('decklog:') ? 'Decklog' : by;
}

function openCall(marks: MarkWriter, id: string): void {
  if (marks.find('call', id)) return;
  marks.memory.openCalls[id] = null;
  marks.put({ type: 'call', id, state: 'queued', by: null, rule: null, text: CALL_LABELS.queued });
}

export function moveCall(
  marks: MarkWriter,
  id: string,
  state: CallState,
  answered?: Pick<CallMark, 'by' | 'rule'>,
): void {
  const call = Object.hasOwn(marks.memory.openCalls, id) && marks.find('call', id);
  if (!call) return;
  const moved = { ...call, ...answered, state };
  marks.put({ ...moved, text: state === 'denied' ? `Denied by ${deniedBy(moved)}` : CALL_LABELS[state] });
}

/** With no state, it did not run to its end. */
function endCall(marks: MarkWriter, id: string, state: CallState | undefined): void {
  const was = marks.find('call', id)?.state;
  const hasBegun = was === 'running' && marks.memory.openCalls[id] !== 'not-started';
  const unfinished = hasBegun ? 'cut-off' : 'never-started';
  moveCall(marks, id, was === 'denied' ? was : (state ?? unfinished));
  Reflect.deleteProperty(marks.memory.openCalls, id);
}
