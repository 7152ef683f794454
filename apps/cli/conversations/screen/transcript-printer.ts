import type {
  CallMark,
  ConversationStatus,
  Mark,
  Message,
  MessageBlock,
  SessionState,
} from '../../../../libs/client/index.js';
import { isWorthALine } from '../../../../libs/client/session/marks.js';
import { todosIn } from '../../../../libs/contracts/agent-work.js';
import { counted } from '../../terminal/output.js';
import { callInBrief, findCall, isMishap, markInWords, retryNotices } from '../wording.js';
import { Lookups } from './lookups.js';
import { BLANK, linesOf, type Line } from './terminal.js';

/** Decides what of the transcript is final, and gives each such line once. */
export class TranscriptPrinter {
  /** The id of the oldest message that it has been given to print. */
  first: string | undefined;
  private readonly done = new Set<string>();
  private readonly skipped = new Set<string | null>();
  /** By id and text, since a stop that was uncertain may be settled later. */
  private readonly marked = new Set<string>();
  private readonly begun = new Map<string, Line[]>();
  /** The call whose subagent was printed last. */
  private parent: string | null = null;

  constructor(private readonly lookups: Lookups) {}

  skip(messages: readonly Message[]): void {
    for (const { id } of messages) {
      this.done.add(id);
      this.skipped.add(id).add(null);
    }
  }

  /**
   * Works from whole lines of the text so far, never from deltas, so an escape sequence that is split across
   * two of them is neutralised like any other.
   */
  advance(state: SessionState): { finished: Line[]; unfinished: Line[] } {
    const { messages } = state.transcript;
    const hidden = retryNotices(state);
    const finished = [this.dueMarks(state)];
    const unfinished: Line[][] = [];
    for (const message of messages.filter(({ id }) => !this.done.has(id))) {
      this.first ??= message.id;
      const uploads = message.blocks.flatMap((block) =>
        block.type === 'attachment' ? [block.attachment] : [],
      );
      if (uploads.map((upload) => this.lookups.filename(upload)).includes(undefined)) break;
      const lines = hidden.has(message.id)
        ? []
        : messageLines(message, {
            upload: (id) => this.lookups.filename(id) ?? id,
            call: (id) => callInBrief(messages, id),
            find: (id) => findCall(messages, id),
            mark: (id) => state.calls.get(id),
          });
      const final = finalLines(message, lines);
      finished.push(this.nested(message, this.notYetPrinted(message, final), messages), this.dueMarks(state));
      unfinished.push(indented(message, lines.slice(final.length)));
    }
    return { finished: finished.flat(), unfinished: unfinished.flat() };
  }

  /** Subagents speak in any order, so each stretch of one is headed by the call that started it. */
  private nested(message: Message, lines: Line[], messages: readonly Message[]): Line[] {
    if (lines.length === 0) return lines;
    const [before, parent] = [this.parent, (this.parent = message.parentCall)];
    const shown = indented(message, lines);
    if (parent === null || parent === before) return shown;
    return [
      BLANK,
      { text: callInBrief(messages, parent), mark: '  ┌ ', style: 'dim', brief: true },
      ...shown.slice(1),
    ];
  }

  /** Those whose message has been printed. The footer shows retries for as long as they go on. */
  private dueMarks({ marks, transcript, conversationStatus }: SessionState): Line[] {
    const due = marks.filter(
      (mark) =>
        (mark.after === null || this.done.has(mark.after)) &&
        !this.skipped.has(mark.after) &&
        !this.marked.has(mark.id + mark.text) &&
        isWorthALine(mark) &&
        (mark.type !== 'retry' || isOver(mark, transcript.messages, conversationStatus)),
    );
    // That an answer was cut off belongs to the answer, though the stop that did it began earlier.
    due.sort((one, other) => Number(other.type === 'cut-answer') - Number(one.type === 'cut-answer'));
    return due.flatMap((mark) => {
      this.marked.add(mark.id + mark.text);
      const style = mark.type === 'failure' ? 'red' : mark.type === 'stop' ? 'yellow' : 'dim';
      return [BLANK, ...linesOf(markInWords(mark, transcript.messages).join('\n'), { style })];
    });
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

function indented({ parentCall }: Message, lines: Line[]): Line[] {
  return parentCall ? lines.map((line) => ({ ...line, mark: `  │ ${line.mark ?? ''}` })) : lines;
}

function isOver({ after }: Mark, messages: readonly Message[], status: ConversationStatus | null): boolean {
  return status?.state !== 'working' || messages.at(-1)?.id !== after;
}

function finalLines({ role, state }: Message, lines: Line[]): Line[] {
  if (state === 'complete') return lines;
  return state === 'streaming' && role === 'assistant' ? lines.slice(0, -1) : [];
}

const RESULT_LINES = 4;
const TODO_MARKS = { pending: '  ☐ ', in_progress: '  ▸ ', completed: '  ✓ ' };

/** What a message refers to by id. */
interface Names {
  upload: (id: string) => string;
  call: (id: string) => string;
  find: (id: string) => ReturnType<typeof findCall>;
  mark: (call: string) => CallMark | undefined;
}

/** As an assistant's message streams, lines are only added to these, and only the last one grows. */
function messageLines(message: Message, names: Names): Line[] {
  const paragraphs = message.blocks
    .map((block) => blockLines(block, message, names))
    .filter(({ length }) => length > 0);
  if (message.role === 'user') return [BLANK, ...paragraphs.flat()];
  // A call is shown with its result, since calls that were made together end in any order.
  const call = message.role === 'tool' && message.blocks.find((block) => 'call' in block)?.call;
  if (!call) return paragraphs.flatMap((lines) => [BLANK, ...lines]);
  const mark = names.mark(call);
  const heading: Line = { text: names.call(call), mark: '● ', style: 'green', brief: true };
  const { name, argumentsText } = names.find(call);
  const hasWorked = message.blocks.some((block) => block.type === 'tool-result' && !block.isError);
  const todos = hasWorked && todosIn(name, argumentsText);
  if (todos)
    return [
      BLANK,
      { ...heading, text: 'To do' },
      ...todos.map(({ content, status }): Line => ({ text: content, mark: TODO_MARKS[status], brief: true })),
    ];
  // The result of either is only a note for the model.
  if (hasWorked && (name === 'Agent' || mark?.state === 'background'))
    return [BLANK, heading, { text: mark?.text ?? '', mark: '  └ ', style: 'dim' }];
  if (!mark || !isMishap(mark)) return [BLANK, heading, ...paragraphs.flat()];
  const hasRun = mark.state === 'blocked' || mark.state === 'cut-off';
  return [
    BLANK,
    { ...heading, style: 'yellow' },
    { text: mark.text, mark: '  ! ', style: 'yellow' },
    ...(hasRun ? paragraphs.flat() : []),
  ];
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
