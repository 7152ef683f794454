import type { Message, Session, SessionState } from '../../../../libs/client/index.js';
import { WITHHELD } from '../../../../libs/contracts/index.js';
import { shortId } from '../../terminal/output.js';
import type { OpenConversation } from '../open-conversation.js';
import { AgentQuestion, howToAnswer } from './agent-question.js';
import { ApprovalQuestion } from './approval.js';
import { Composer } from './composer.js';
import { Lookups } from './lookups.js';
import { statusLines } from './status-lines.js';
import { Suggestions } from './suggestions.js';
import { BLANK, linesOf, rowsOf, type Footer, type Line, type Style, type Terminal } from './terminal.js';
import { TranscriptPrinter } from './transcript-printer.js';

const RECENT_MESSAGES = 30;
const COMPOSER_ROWS = 8;
const FRAME_MS = 16;

/** Draws a session's state: what is final once, and the rest as the footer. */
export class Screen {
  readonly composer = new Composer();
  readonly question = new ApprovalQuestion(() => this.refresh());
  readonly agentQuestion = new AgentQuestion(() => this.refresh());
  /** Lines that were submitted, and that the server has not taken yet. */
  readonly sending = new Set<{ line: string }>();
  readonly suggestions: Suggestions;
  private readonly lookups: Lookups;
  private printer: TranscriptPrinter;
  private title: string;
  /** While the transcript is being loaded anew, none of it is printed. */
  private reloads = 0;
  private told: Line[] = [];
  /** A wait shows its time. */
  private readonly clock = setInterval(
    () => this.open.session.state.conversationStatus?.state === 'working' && this.refresh(),
    1000,
  ).unref();
  private frame: NodeJS.Timeout | undefined;
  private isClosed = false;

  constructor(
    private readonly open: OpenConversation,
    private readonly terminal: Terminal,
  ) {
    this.lookups = new Lookups(open, () => this.refresh());
    this.suggestions = new Suggestions(open.session, this.composer, () => this.refresh());
    this.title = open.item.title;
    this.printer = this.begin();
  }

  /** The scrollback holds more than this command printed, so it is erased only if the secret is there. */
  dropWithheld(): void {
    const { client, session } = this.open;
    const isInMessages = hidesMore(session, this.printer.first);
    const isShown = async (): Promise<boolean> => {
      const { title: earlier } = this;
      const found = [await isInMessages, await this.lookups.refresh()];
      this.title = (await client.getConversation(session.conversation)).title;
      return found.includes(true) || (this.title !== earlier && this.title.includes(WITHHELD));
    };
    this.reloads += 1;
    void isShown()
      .catch(() => !session.state.error)
      .then((mustErase) => {
        this.reloads -= 1;
        if (mustErase && this.terminal.isInteractive && !this.isClosed) {
          this.terminal.wipe();
          this.question.showAgain();
          this.agentQuestion.showAgain();
          this.printer = this.begin();
          this.tell('A secret was withheld, so the screen and the scrollback were erased.', 'yellow');
        } else this.printer.skip(olderThan(this.printer.first, session.state.transcript.messages));
        this.refresh();
      });
  }

  tell(text: string, style: Style): void {
    this.told.push(...linesOf(text, { style }));
    this.refresh();
  }

  refresh(): void {
    if (!this.isClosed) this.frame ??= setTimeout(() => this.draw(), FRAME_MS);
  }

  close(): void {
    this.isClosed = true;
    clearInterval(this.clock);
    this.draw({ isLast: true });
  }

  /** Tells the heading, and gives a printer that starts at the recent messages. */
  private begin(): TranscriptPrinter {
    const { messages, olderCursor } = this.open.session.state.transcript;
    // The rest of a partial message at the start is on an older page, and will not come.
    const firstWhole = messages[0]?.state === 'partial' && olderCursor !== null ? 1 : 0;
    const skipped = messages.slice(0, Math.max(firstWhole, messages.length - RECENT_MESSAGES));
    const printer = new TranscriptPrinter(this.lookups);
    printer.skip(skipped);

    const { conversation, scope } = this.open.item;
    this.told.push(
      { text: this.title, style: 'bold' },
      { text: `${shortId(conversation)} · ${scope.seat} in ${scope.workspace}`, style: 'dim' },
    );
    if (skipped.length > 0 || olderCursor !== null)
      this.told.push({ text: 'Earlier messages are in the cockpit.', style: 'dim' });
    return printer;
  }

  /** The footer goes when the command ends, and would take these with it. */
  private leftOver(): Line[] {
    const shown = (heading: string, text: string): Line[] =>
      text.trim() === '' ? [] : [BLANK, { text: heading, style: 'yellow' }, ...linesOf(text)];
    return [
      ...[...this.sending].flatMap(({ line }) => shown('This may not have been sent:', line)),
      ...this.composer.unsubmitted.flatMap((text) => shown('This was not sent:', text)),
    ];
  }

  private draw({ isLast = false } = {}): void {
    clearTimeout(this.frame);
    this.frame = undefined;
    const { state } = this.open.session;
    const { finished, unfinished } =
      this.reloads > 0 ? { finished: [], unfinished: [] } : this.printer.advance(state);
    const lines = [
      ...this.told.splice(0),
      ...finished,
      ...this.agentQuestion.advance(state),
      ...(isLast ? [...unfinished, ...this.leftOver()] : []),
    ];
    const card = this.question.advance(state, this.terminal);
    this.terminal.draw([...this.rows(lines), ...card], this.footer(state, unfinished));
  }

  /** A footer taller than the terminal could not be erased, so it gives up its top rows. */
  private footer(state: SessionState, unfinished: Line[]): Footer {
    const { width, height } = this.terminal;
    const input = this.composer.view(width, Math.min(COMPOSER_ROWS, Math.ceil(height / 3)));
    const inSight = unfinished.map((line) =>
      line.brief ? line : { ...line, text: line.text.slice(-width * height) },
    );
    const sending = [...this.sending].map(({ line }): Line => ({
      text: `sending: ${line}`,
      mark: '  ',
      style: 'dim',
      brief: true,
    }));
    const all = this.rows([
      ...inSight,
      BLANK,
      ...sending,
      ...statusLines(state, this.question.asked, this.lookups),
      ...(this.agentQuestion.asked
        ? linesOf(howToAnswer(this.agentQuestion.asked), { style: 'yellow' })
        : []),
      ...this.suggestions.lines(),
    ]);
    const above = all.slice(Math.max(0, all.length - (height - 1 - input.rows.length)));
    return {
      rows: [...above, ...input.rows],
      cursor: { ...input.cursor, row: above.length + input.cursor.row },
    };
  }

  private rows(lines: Line[]): string[] {
    return lines.flatMap((line) => rowsOf(line, this.terminal.width));
  }
}

/**
 * Call it on hearing that the withheld secrets have changed. It waits for the session to load anew, back to the
 * first message that was printed, and tells whether more is hidden from there on than was before.
 */
async function hidesMore(session: Session, first: string | undefined): Promise<boolean> {
  const markers = (): number => {
    const { messages } = session.state.transcript;
    const printed = messages.slice(olderThan(first, messages).length);
    return JSON.stringify(printed.map(({ blocks }) => blocks)).split(WITHHELD).length;
  };
  const before = markers();
  await session.until(({ status }) => status !== 'live');
  await session.until(({ status }) => status === 'live');
  const hasFirst = (): boolean =>
    session.state.transcript.messages.some(({ id, state }) => id === first && state !== 'partial');
  while (first !== undefined && !hasFirst() && (await session.loadOlder()));
  return markers() > before;
}

function olderThan(id: string | undefined, messages: readonly Message[]): Message[] {
  return messages.slice(
    0,
    Math.max(
      0,
      messages.findIndex((message) => message.id === id),
    ),
  );
}
