import type { Message } from '../../../libs/client/index.js';
import { callInBrief } from '../conversation/wording.js';
import type { Lookups } from './lookups.js';
import { messageLines } from './message-lines.js';
import type { Line } from './rows.js';

/** Decides what of the transcript is final, and gives each such line once. */
export class TranscriptPrinter {
  /** The id of the oldest message that it has been given to print. */
  first: string | undefined;
  private readonly done = new Set<string>();
  private readonly begun = new Map<string, Line[]>();

  constructor(private readonly lookups: Lookups) {}

  skip(messages: readonly Message[]): void {
    for (const { id } of messages) this.done.add(id);
  }

  /**
   * Works from whole lines of the text so far, never from deltas, so an escape sequence that is split across
   * two of them is neutralised like any other.
   */
  advance(messages: readonly Message[]): { finished: Line[]; unfinished: Line[] } {
    const finished: Line[][] = [];
    const unfinished: Line[][] = [];
    for (const message of messages.filter(({ id }) => !this.done.has(id))) {
      this.first ??= message.id;
      const uploads = message.blocks.flatMap((block) =>
        block.type === 'attachment' ? [block.attachment] : [],
      );
      if (uploads.map((upload) => this.lookups.filename(upload)).includes(undefined)) break;
      const lines = messageLines(message, {
        upload: (id) => this.lookups.filename(id) ?? id,
        call: (id) => callInBrief(messages, id),
      });
      const final = finalLines(message, lines);
      finished.push(this.notYetPrinted(message, final));
      unfinished.push(lines.slice(final.length));
    }
    return { finished: finished.flat(), unfinished: unfinished.flat() };
  }

  /** A message's end replaces what was streamed. Should the two differ, it is printed from where they do. */
  private notYetPrinted({ id, state }: Message, final: Line[]): Line[] {
    const printed = this.begun.get(id) ?? [];
    if (state === 'complete') {
      this.done.add(id);
      this.begun.delete(id);
    } else if (final.length >= printed.length) this.begun.set(id, final);
    const firstNew = final.findIndex(({ text }, index) => text.trimEnd() !== printed[index]?.text.trimEnd());
    return firstNew < 0 ? [] : final.slice(firstNew);
  }
}

function finalLines({ role, state }: Message, lines: Line[]): Line[] {
  if (state === 'complete') return lines;
  return state === 'streaming' && role === 'assistant' ? lines.slice(0, -1) : [];
}
