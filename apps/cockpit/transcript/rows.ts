import type { Message } from '../../../libs/client/index.js';

export interface Rows {
  rows: Message[];
  /** The `tool` message of each call, by the call's id. */
  outcomes: ReadonlyMap<string, Message>;
}

/** A tool's result is shown in its call's card. It has a row only while that call is on an older page. */
export function rowsOf(messages: readonly Message[]): Rows {
  const rows: Message[] = [];
  const outcomes = new Map<string, Message>();
  const calls = new Set<string>();
  for (const message of messages) {
    for (const block of message.blocks) {
      if (message.role !== 'tool' && block.type === 'tool-call') calls.add(block.call);
    }
  }
  for (const message of messages) {
    const call = message.role === 'tool' ? callOf(message) : undefined;
    if (call !== undefined && calls.has(call)) outcomes.set(call, message);
    else rows.push(message);
  }
  return { rows, outcomes };
}

/** The row that shows a message, or -1 if it is not loaded. */
export function rowShowing({ rows, outcomes }: Rows, message: string): number {
  const call = [...outcomes].find(([, { id }]) => id === message)?.[0];
  return rows.findIndex(
    ({ id, blocks }) =>
      id === message || blocks.some((block) => block.type === 'tool-call' && block.call === call),
  );
}

function callOf({ blocks }: Message): string | undefined {
  return blocks.find((block) => 'call' in block)?.call;
}
