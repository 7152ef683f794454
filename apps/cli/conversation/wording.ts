import type { ConversationPolicy, Message, MessageBlock, Receipt } from '../../../libs/client/index.js';
import { neutralise } from '../output.js';

type ToolCall = Extract<MessageBlock, { type: 'tool-call' }>;

const ARGUMENTS_THAT_SAY_MOST = ['command', 'file_path', 'path', 'pattern', 'url', 'query', 'description'];

/** For the person at the terminal. stdout is kept for what a script reads. */
export function remark(text: string): void {
  console.error(neutralise(text));
}

export function counted(count: number, singular: string, plural = `${singular}s`): string {
  return `${count} ${count === 1 ? singular : plural}`;
}

export function textIn({ blocks }: Message): string {
  return blocks.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('\n\n');
}

/** A tool call in one line, to recognise it by. An approval shows the whole of it. */
export function callInBrief(messages: readonly Message[], id: string): string {
  const callIn = ({ blocks }: Message): ToolCall | undefined =>
    blocks.find((block): block is ToolCall => block.type === 'tool-call' && block.call === id);
  // A running tool's own message has the call's name, but only the assistant's has its arguments.
  const message =
    messages.findLast((one) => one.role === 'assistant' && callIn(one)) ?? messages.findLast(callIn);
  const { name = 'tool call', argumentsText = id } = (message && callIn(message)) ?? {};
  const input = parsedObject(argumentsText);
  const subject = ARGUMENTS_THAT_SAY_MOST.map((key) => input?.[key]).find(
    (value) => typeof value === 'string',
  );
  return `${name} ${subject ?? argumentsText}`.replace(/\s+/g, ' ').trim();
}

export function parsedObject(json: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(json);
    return value instanceof Object ? (value as Record<string, unknown>) : undefined;
  } catch {
    return undefined;
  }
}

export function turnEnding(state: Receipt['state'], reasonCode: string | null): string {
  const reason = reasonCode === null ? '' : ` (${reasonCode})`;
  if (state === 'failed') return `The turn did not finish${reason}.`;
  if (state === 'delivery-unknown')
    return `The prompt may or may not have reached the agent${reason}. It is not sent again by itself.`;
  if (state === 'recovered-as-draft') return `The prompt did not run${reason}. It is kept as a draft.`;
  return `The prompt did not run${reason}.`;
}

export function policyInWords({ mode, modes }: ConversationPolicy): string {
  return `The policy is ${mode}. The seat permits ${modes.join(', ')}.`;
}

const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

export function ago(time: string): string {
  const elapsedMs = Date.now() - Date.parse(time);
  const unit = UNITS.find(([, ms]) => elapsedMs >= ms);
  return unit
    ? new Intl.RelativeTimeFormat('en').format(-Math.floor(elapsedMs / unit[1]), unit[0])
    : 'just now';
}
