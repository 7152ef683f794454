import { isBudgetReason } from '../../contracts/conversation-reasons.js';
import {
  QuestionMark,
  type CallMark,
  type Mark,
  type StopMark,
} from '../../contracts/conversation-status.js';

export interface Marks {
  /** What became of each tool call, by its id. The calls of an imported history have none. */
  calls: ReadonlyMap<string, CallMark>;
  /** The other marks of the messages that are loaded, oldest first. */
  marks: readonly Exclude<Mark, CallMark>[];
  /** The questions and plans among them that wait for an answer. */
  questions: readonly QuestionMark[];
}

export const NO_MARKS: Marks = { calls: new Map(), marks: [], questions: [] };

/** The answer for an older page may be overtaken by the feed, so it replaces nothing. */
export function withMarks(known: Marks, received: Mark[], from: 'feed' | 'page'): Marks {
  const merged = <One extends Mark>(old: Iterable<One>, added: One[]): Map<string, One> =>
    new Map((from === 'feed' ? [...old, ...added] : [...added, ...old]).map((mark) => [mark.id, mark]));
  const calls = received.filter((mark) => mark.type === 'call');
  const others = received.filter((mark) => mark.type !== 'call');
  const marks =
    others.length > 0
      ? [...merged(known.marks, others).values()].sort((one, other) => one.at.localeCompare(other.at))
      : known.marks;
  const isOpen = (mark: Mark): mark is QuestionMark => mark.type === 'question' && mark.state === 'open';
  return {
    calls: calls.length > 0 ? merged(known.calls.values(), calls) : known.calls,
    marks,
    questions: others.some(({ type }) => type === 'question') ? marks.filter(isOpen) : known.questions,
  };
}

/** What a stop's outcome rests on. Only processes that were seen to end are ever called a proof. */
export function evidenceInWords({ code, outcome, processes, attestation }: StopMark): string {
  const alive = processes.filter(({ endedAt }) => endedAt === null).length;
  const isInterrupt = code === 'interrupted' || isBudgetReason(code);
  if (attestation) return `${attestation.by} stated: "${attestation.statement}"`;
  if (outcome === 'proved' && isInterrupt)
    return 'The agent confirmed that its turn is over. A program that it detached may still run.';
  if (outcome === 'proved' && processes.length === 0) return 'Proof: no process of the agent was left.';
  if (outcome === 'proved')
    return `Proof: every process of the agent was seen to end, ${processes.length} in all.`;
  if (outcome !== 'uncertain') return '';
  if (isInterrupt) return 'The agent did not confirm that its turn is over.';
  if (processes.length === 0) return 'Its host has not answered.';
  return alive > 0
    ? `Of its ${processes.length} known processes, ${alive} may still run.`
    : 'Every known process has ended, but its host cannot show that there were no others.';
}

/** The status tells of a stop that is under way, and of an open question. Control that moves between one person's devices is no news. */
export function isWorthALine(mark: Mark): boolean {
  if (mark.type === 'stop') return mark.outcome !== 'under-way';
  if (mark.type === 'question') return mark.state !== 'open';
  return mark.type !== 'control' || mark.from !== mark.to;
}
