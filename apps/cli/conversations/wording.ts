import type {
  CallMark,
  Mark,
  Message,
  MessageBlock,
  Receipt,
  SessionState,
  StopMark,
} from '../../../libs/client/index.js';
import { evidenceInWords } from '../../../libs/client/session/marks.js';
import { ACCEPT_PLAN } from '../../../libs/contracts/agent-work.js';
import { BUDGET_REASONS, isBudgetReason } from '../../../libs/contracts/conversation-reasons.js';
import { destinationIn } from '../../../libs/contracts/intents.js';
import { parsedObject } from '../../../libs/contracts/json-values.js';
import { TurnResult } from '../../../libs/contracts/routes/turns.js';
import { EXIT } from '../terminal/exit-codes.js';
import { counted, jsonLine, neutralise, type OutputFlags } from '../terminal/output.js';

type ToolCall = Extract<MessageBlock, { type: 'tool-call' }>;

const ARGUMENTS_THAT_SAY_MOST = ['command', 'file_path', 'path', 'pattern', 'url', 'query', 'description'];

export function textIn(message: Message | undefined): string {
  return (message?.blocks ?? []).flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('\n\n');
}

export function findCall(messages: readonly Message[], id: string): Pick<ToolCall, 'name' | 'argumentsText'> {
  const callIn = ({ blocks }: Message): ToolCall | undefined =>
    blocks.find((block): block is ToolCall => block.type === 'tool-call' && block.call === id);
  // A running tool's own message has the call's name, but only the assistant's has its arguments.
  const message =
    messages.findLast((one) => one.role === 'assistant' && callIn(one)) ?? messages.findLast(callIn);
  return (message && callIn(message)) ?? { name: 'tool call', argumentsText: id };
}

/** A tool call in one line, to recognise it by. An approval shows the whole of it. */
export function callInBrief(messages: readonly Message[], id: string): string {
  const { name, argumentsText } = findCall(messages, id);
  const input = parsedObject(argumentsText);
  const subject = ARGUMENTS_THAT_SAY_MOST.map((key) => input?.[key]).find(
    (value) => typeof value === 'string',
  );
  return `${name} ${subject ?? argumentsText}`.replace(/\s+/g, ' ').trim();
}

export function turnEnding(state: Receipt['state'], reasonCode: string | null): string {
  if (isBudgetReason(reasonCode))
    return `${state === 'failed' ? 'The turn was interrupted' : 'The prompt did not run'}. ${BUDGET_REASONS[reasonCode]} See "decklog ${reasonCode === 'budget-spent' ? 'budget' : 'caps'} --help".`;
  const reason = reasonCode === null ? '' : ` (${reasonCode})`;
  if (state === 'failed') return `The turn did not finish${reason}.`;
  if (state === 'delivery-unknown')
    return `The prompt may or may not have reached the agent${reason}. It is not sent again by itself.`;
  if (state === 'recovered-as-draft') return `The prompt did not run${reason}. It is kept as a draft.`;
  return `The prompt did not run${reason}.`;
}

/** A mark in full, a sentence a line. */
export function markInWords(mark: Mark, messages: readonly Message[]): string[] {
  switch (mark.type) {
    case 'call':
      return [`${mark.text}: ${callInBrief(messages, mark.id)}`];
    case 'question':
      return [
        mark.text,
        ...mark.answers.filter(([first]) => first !== ACCEPT_PLAN).map((some) => `  ${some.join(', ')}`),
      ];
    case 'denial': {
      const destination = destinationIn(mark.intent ?? '');
      return [destination === null ? mark.text : `${mark.text} It was to ${destination}.`];
    }
    case 'stop':
      return [`${mark.text} ${evidenceInWords(mark)}`.trim(), ...uncertainCalls(mark, messages)];
    default:
      return [mark.text];
  }
}

/** The calls that did not go as the agent meant, and were not simply failures. */
export function isMishap({ state }: CallMark): boolean {
  return ['denied', 'blocked', 'never-started', 'cut-off'].includes(state);
}

/** The provider's words at each retry, which the retries' one mark stands for. */
export function retryNotices({ marks }: SessionState): Set<string> {
  return new Set(marks.flatMap((mark) => (mark.type === 'retry' ? mark.notices : [])));
}

export function latestStop({ marks, stop }: SessionState): StopMark | undefined {
  return marks.find((mark): mark is StopMark => mark.type === 'stop' && mark.id === stop?.id);
}

export function uncertainCalls(stop: StopMark | undefined, messages: readonly Message[]): string[] {
  if (!stop?.uncertainCalls.length) return [];
  return [
    `${counted(stop.uncertainCalls.length, 'tool call')} may have had some, all or no effect. Check before you go on:`,
    ...stop.uncertainCalls.map((id) => `  ${callInBrief(messages, id)}`),
  ];
}

export function printTurn({ json }: OutputFlags, turn: TurnResult): void {
  if (json) console.log(jsonLine(turn));
  else if (turn.state === 'finished' && turn.answer !== '') console.log(neutralise(turn.answer).trimEnd());
}

export function exitCodeOfTurn(state: Receipt['state'], reasonCode: string | null): number {
  if (state === 'delivery-unknown') return EXIT.uncertain;
  return reasonCode === 'model-error' || state === 'dispatch-refused' ? EXIT.failed : EXIT.cutShort;
}
