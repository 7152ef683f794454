import {
  ACCEPT_PLAN,
  DecklogError,
  KEEP_PLANNING,
  type Answers,
  type QuestionMark,
  type QuestionPart,
  type Session,
  type SessionState,
} from '../../../../libs/client/index.js';
import { holderOfControl } from '../open-conversation.js';
import { READING_TIME_MS } from './approval.js';
import { BLANK, linesOf, rowsOf, type Line } from './terminal.js';

/** One part of a question, with the answers to the parts before it. */
export interface AskedPart {
  question: QuestionMark;
  part: QuestionPart;
  earlier: Answers;
}

/** Puts the agent's questions one part at a time, as approvals are put, and after those. */
export class AgentQuestion {
  /** The part that a line begun now would answer. */
  asked: AskedPart | undefined;
  private shown: AskedPart | undefined;
  private readable: AskedPart | undefined;
  private given: { id: string; answers: Answers } | undefined;

  constructor(private readonly onAsked: () => void) {}

  showAgain(): void {
    this.shown = undefined;
  }

  /** Gives the lines of a card that is yet to be printed. */
  advance(state: SessionState): Line[] {
    const question = state.approvals.length === 0 ? state.questions[0] : undefined;
    const earlier = this.given && this.given.id === question?.id ? this.given.answers : [];
    const part = question?.parts[earlier.length];
    const isNew = this.shown?.question.id !== question?.id || this.shown?.earlier.length !== earlier.length;
    if (isNew) this.shown = part && { question, part, earlier };
    const { shown } = this;
    this.asked = shown === this.readable && holderOfControl(state) === 'here' ? shown : undefined;
    if (!isNew || !shown) return [];
    setTimeout(() => {
      if (this.shown === shown) this.readable = shown;
      this.onAsked();
    }, READING_TIME_MS).unref();
    return card(shown);
  }

  async answer(session: Session, { question, part, earlier }: AskedPart, line: string): Promise<void> {
    const answers = line === '/skip' ? [] : [...earlier, answerIn(line, { question, part })];
    if (answers.length > 0 && answers.length < question.parts.length)
      this.given = { id: question.id, answers };
    else await session.answer(question, answers);
  }
}

export function howToAnswer({ question, part: { options, multiple, free } }: AskedPart): string {
  if (question.plan !== null)
    return 'Go on with this plan? y accepts, n keeps planning, or type what to change';
  const ways = [
    options.length > 0 && (multiple ? 'numbers, such as 1,2' : 'a number'),
    free && 'your own answer',
  ];
  return `Type ${ways.filter(Boolean).join(', or ')} · /skip declines`;
}

export function answerIn(line: string, { question, part }: Omit<AskedPart, 'earlier'>): string[] {
  return question.plan === null ? choicesIn(line, part) : [verdictIn(line)];
}

/** All its parts at once, for a script. */
export function questionCards(question: QuestionMark, width: number): string[] {
  return question.parts
    .flatMap((part, index) => card({ question, part, earlier: Array.from({ length: index }, () => []) }))
    .flatMap((line) => rowsOf(line, width));
}

function verdictIn(line: string): string {
  if (/^y(es)?$/i.test(line)) return ACCEPT_PLAN;
  return /^no?$/i.test(line) ? KEEP_PLANNING : line;
}

function choicesIn(line: string, { options, multiple, free }: QuestionPart): string[] {
  const chosen = line
    .split(/[\s,]+/)
    .map((word) => options[/^\d+$/.test(word) ? Number(word) - 1 : -1]?.label);
  const isChoice = chosen.every((label) => label !== undefined);
  if (isChoice && (multiple || chosen.length === 1)) return [...new Set(chosen)];
  if (free && !isChoice) return [line];
  throw new DecklogError('invalid_input', `Type one number, from 1 to ${options.length}.`);
}

/** Each row has a gutter, so that nothing that the agent wrote can pass for our own words. */
function card({ question: { plan, parts }, part, earlier }: AskedPart): Line[] {
  const options = part.options.map(
    ({ label, description }, index) => `${index + 1}. ${label}${description && ` · ${description}`}`,
  );
  const count = parts.length > 1 ? ` (${earlier.length + 1} of ${parts.length})` : '';
  return [
    BLANK,
    {
      text: plan === null ? `The agent asks${count}` : 'The agent proposes a plan',
      mark: '┌ ',
      style: 'yellow',
    },
    ...linesOf(plan ?? [part.text, ...options].join('\n'), { mark: '│ ' }),
    { text: '└', style: 'yellow' },
  ];
}
