import type { SessionState } from '../../../libs/client/index.js';
import { shortId, type OpenConversation } from '../conversation/open-conversation.js';
import { stopInWords } from '../conversation/stop-report.js';
import { ApprovalQuestion } from './approval-question.js';
import { Composer } from './composer.js';
import { Lookups } from './lookups.js';
import { BLANK, linesOf, rowsOf, type Line, type Style } from './rows.js';
import { statusLines } from './status-lines.js';
import type { Footer, Terminal } from './terminal.js';
import { TranscriptPrinter } from './transcript-printer.js';

const RECENT_MESSAGES = 30;
const COMPOSER_ROWS = 8;
const FRAME_MS = 16;
const STOP_OUTCOMES = ['turn-interrupted', 'stopped', 'uncertain'];

/** Draws a session's state: what is final once, and the rest as the footer. */
export class Screen {
  readonly composer = new Composer();
  readonly question = new ApprovalQuestion(() => this.refresh());
  private readonly lookups: Lookups;
  private readonly printer: TranscriptPrinter;
  private told: Line[] = [];
  private reportedStop: string | undefined;
  private frame: NodeJS.Timeout | undefined;
  private isClosed = false;

  constructor(
    private readonly open: OpenConversation,
    private readonly terminal: Terminal,
  ) {
    const { state } = open.session;
    const { messages, olderCursor } = state.transcript;
    // The rest of a partial message at the start is on an older page, and will not come.
    const firstWhole = messages[0]?.state === 'partial' && olderCursor !== null ? 1 : 0;
    const skipped = messages.slice(0, Math.max(firstWhole, messages.length - RECENT_MESSAGES));
    this.lookups = new Lookups(open, () => this.refresh());
    this.printer = new TranscriptPrinter(skipped, this.lookups);
    if (state.binding?.state === 'active') this.reportedStop = stopOutcome(state);

    const { title, conversation, scope } = open.item;
    this.told.push(
      { text: title, style: 'bold' },
      { text: `${shortId(conversation)} · ${scope.seat} in ${scope.workspace}`, style: 'dim' },
    );
    if (skipped.length > 0 || olderCursor !== null)
      this.told.push({ text: 'Earlier messages are in the cockpit.', style: 'dim' });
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
    this.draw({ isLast: true });
  }

  private draw({ isLast = false } = {}): void {
    clearTimeout(this.frame);
    this.frame = undefined;
    const { state } = this.open.session;
    const { finished, unfinished } = this.printer.advance(state.transcript.messages);
    const lines = [
      ...this.told.splice(0),
      ...finished,
      ...this.newStop(state),
      ...(isLast ? unfinished : []),
    ];
    const card = this.question.advance(state, this.terminal);
    this.terminal.draw([...this.rows(lines), ...card], this.footer(state, unfinished));
  }

  private newStop(state: SessionState): Line[] {
    const outcome = stopOutcome(state);
    if (outcome === undefined || outcome === this.reportedStop) return [];
    this.reportedStop = outcome;
    return [BLANK, ...linesOf(stopInWords(state).join('\n'), { style: 'yellow' })];
  }

  /** A footer taller than the terminal could not be erased, so it gives up its top rows. */
  private footer(state: SessionState, unfinished: Line[]): Footer {
    const { width, height } = this.terminal;
    const input = this.composer.view(width, Math.min(COMPOSER_ROWS, Math.ceil(height / 3)));
    const inSight = unfinished.map((line) =>
      line.brief ? line : { ...line, text: line.text.slice(-width * height) },
    );
    const all = this.rows([...inSight, BLANK, ...statusLines(state, this.question.asked, this.lookups)]);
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

/** The evidence comes in records of its own, and the report waits for them. */
function stopOutcome({ stop, effectReport, cohortProof }: SessionState): string | undefined {
  if (!stop || !STOP_OUTCOMES.includes(stop.state) || effectReport?.id !== stop.effectsEvidence)
    return undefined;
  const awaitsProof = stop.supervisorEvidence?.endsWith('cohortProof') && !cohortProof;
  return awaitsProof ? undefined : `${stop.id} ${stop.state}`;
}
