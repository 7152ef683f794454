import { isWorthALine, parentCallOf, type Message, type SessionState } from '../../../libs/client/index.js';

/** `details` are the notices that the mark stands for, in the provider's own words. */
export type MarkRow = SessionState['marks'][number] & { details: Message[] };
export type Row = Message | MarkRow;

export interface Rows {
  rows: Row[];
  /** The `tool` message of each call, by the call's id. */
  outcomes: ReadonlyMap<string, Message>;
  /** The messages of each subagent, by the id of the call that started it. */
  nested: ReadonlyMap<string, Message[]>;
}

/** A tool's result is shown in its call's card. It has a row only while that call is on an older page. */
export function rowsOf(messages: readonly Message[], marks: SessionState['marks']): Rows {
  const calls = new Set<string>();
  const notices = new Map<string | null, Message>();
  for (const message of messages) {
    if (message.role === 'notice') notices.set(message.id, message);
    for (const block of message.blocks) {
      if (message.role !== 'tool' && block.type === 'tool-call') calls.add(block.call);
    }
  }

  const following = new Map<string | null, MarkRow[]>();
  const detailed = new Set<Message>();
  for (const mark of marks.filter(isWorthALine)) {
    const told = mark.type === 'retry' ? mark.notices : mark.type === 'failure' ? [mark.after] : [];
    const row = { ...mark, details: told.flatMap((id) => notices.get(id) ?? []) };
    for (const notice of row.details) detailed.add(notice);
    const place = mark.type === 'cut-answer' ? mark.message : mark.after;
    const others = following.get(place) ?? [];
    following.set(place, others);
    others.splice(mark.type === 'cut-answer' ? 0 : others.length, 0, row);
  }

  const rows: Row[] = [...(following.get(null) ?? [])];
  const outcomes = new Map<string, Message>();
  const nested = new Map<string, Message[]>();
  for (const message of messages) {
    const call = message.role === 'tool' ? callOf(message) : undefined;
    const { parentCall: parent } = message;
    if (call !== undefined && calls.has(call)) outcomes.set(call, message);
    else if (parent !== null && calls.has(parent))
      (nested.get(parent) ?? nested.set(parent, []).get(parent))?.push(message);
    else if (!detailed.has(message)) rows.push(message);
    rows.push(...(following.get(message.id) ?? []));
  }
  return { rows, outcomes, nested };
}

/** The row that shows a message, or -1 if it is not loaded. */
export function rowShowing(all: Rows, message: string): number {
  const { rows, outcomes, nested } = all;
  const parent = parentCallOf(message);
  const isNested = parent !== null && nested.has(parent);
  const call = isNested ? parent : [...outcomes].find(([, { id }]) => id === message)?.[0];
  // A subagent's subagent lies deeper.
  const outer = isNested && [...nested.values()].flat().find((one) => makes(one, call));
  if (outer) return rowShowing(all, outer.id);
  return rows.findIndex((row) =>
    'details' in row ? row.details.some(({ id }) => id === message) : row.id === message || makes(row, call),
  );
}

function makes({ blocks }: Message, call: string | undefined): boolean {
  return blocks.some((block) => block.type === 'tool-call' && block.call === call);
}

export function callOf({ blocks }: Message): string | undefined {
  return blocks.find((block) => 'call' in block)?.call;
}
