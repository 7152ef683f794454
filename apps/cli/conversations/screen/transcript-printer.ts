import type { Message, MessageBlock, QueueItem } from '../../../../libs/client/index.js';
import { counted } from '../../terminal/output.js';
import type { OpenConversation } from '../open-conversation.js';
import { callInBrief } from '../wording.js';
import { BLANK, linesOf, type Line } from './terminal.js';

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

const RESULT_LINES = 4;

/** What a message refers to by id. */
interface Names {
  upload: (id: string) => string;
  call: (id: string) => string;
}

/** As an assistant's message streams, lines are only added to these, and only the last one grows. */
function messageLines(message: Message, names: Names): Line[] {
  const paragraphs = message.blocks
    .map((block) => blockLines(block, message, names))
    .filter(({ length }) => length > 0);
  if (message.role === 'user') return [BLANK, ...paragraphs.flat()];
  // A call is shown with its result, since calls that were made together end in any order.
  const call = message.role === 'tool' && message.blocks.find((block) => 'call' in block)?.call;
  if (call)
    return [BLANK, { text: names.call(call), mark: '● ', style: 'green', brief: true }, ...paragraphs.flat()];
  return paragraphs.flatMap((lines) => [BLANK, ...lines]);
}

function blockLines(block: MessageBlock, { role, state }: Message, names: Names): Line[] {
  switch (block.type) {
    case 'text':
      if (role === 'user') return marked(linesOf(block.text, { style: 'cyan' }), '› ');
      return paragraph(block.text, role === 'notice' ? { style: 'yellow' } : {});
    case 'thinking':
      return paragraph(block.text, { style: 'dim', mark: '┊ ' });
    case 'tool-call':
      return [];
    case 'tool-result':
      return resultLines(block, state === 'streaming');
    case 'attachment':
      return [{ text: names.upload(block.attachment), mark: '  + ', style: 'cyan', brief: true }];
    case 'compaction':
      return [{ text: 'The agent has summarised the conversation so far, to make room.', style: 'dim' }];
  }
}

function paragraph(text: string, look: Omit<Line, 'text'>): Line[] {
  return text.trim() === '' ? [] : linesOf(text.replace(/^\n+/, '').trimEnd(), look);
}

/** A running tool shows its latest lines, and a finished one its first. */
function resultLines({ text, isError }: { text: string; isError: boolean }, isRunning: boolean): Line[] {
  const lines = linesOf(text.trimEnd().replace(/\n\s*\n/g, '\n') || '(no output)', {
    style: isError ? 'red' : 'dim',
    brief: true,
  });
  const shown = isRunning ? lines.slice(-RESULT_LINES) : lines.slice(0, RESULT_LINES);
  const hidden = lines.length - shown.length;
  if (hidden > 0 && !isRunning) shown.push({ text: `… ${counted(hidden, 'more line')}`, style: 'dim' });
  return marked(shown, isError ? '  ✗ ' : '  └ ');
}

function marked(lines: Line[], mark: string): Line[] {
  return lines.map((line, index) => ({ ...line, mark: index === 0 ? mark : ' '.repeat(mark.length) }));
}

/** Text that records only refer to. Each gives `undefined` until it has been fetched. */
export class Lookups {
  private readonly known = new Map<string, string | undefined>();
  private readonly fetchers = new Map<string, () => Promise<string>>();

  constructor(
    private readonly open: OpenConversation,
    private readonly onFetched: () => void,
  ) {}

  filename(upload: string): string | undefined {
    const { client, session } = this.open;
    const fetch = async (): Promise<string> =>
      (await client.getRecord(session.conversation, 'upload', upload)).filename;
    return this.lookUp(upload, fetch, 'an attachment');
  }

  /** Only its author may read a prompt before it runs. */
  promptText({ actor, frozenPayload }: QueueItem): string | undefined {
    const { client, session } = this.open;
    if (actor !== session.state.grant?.actor) return `a prompt from ${actor}`;
    const fetch = async (): Promise<string> =>
      (await client.getRecord(session.conversation, 'frozenPayload', frozenPayload)).text;
    return this.lookUp(frozenPayload, fetch, 'a prompt of yours');
  }

  /** Asks for each again, and tells whether any is not as it was. */
  async refresh(): Promise<boolean> {
    const earlier = new Map(this.known);
    for (const [id, fetch] of this.fetchers) this.known.set(id, await fetch());
    return [...earlier].some(([id, text]) => text !== undefined && text !== this.known.get(id));
  }

  private lookUp(id: string, fetch: () => Promise<string>, fallback: string): string | undefined {
    if (!this.fetchers.has(id)) {
      const fetcher = (): Promise<string> => fetch().catch(() => fallback);
      this.fetchers.set(id, fetcher);
      void fetcher()
        .then((text) => this.known.set(id, text))
        .then(this.onFetched);
    }
    return this.known.get(id);
  }
}
