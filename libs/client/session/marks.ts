import type { CallMark, Mark } from '../../contracts/conversation-status.js';

export interface Marks {
  /** What became of each tool call, by its id. The calls of an imported history have none. */
  calls: ReadonlyMap<string, CallMark>;
  /** The other marks of the messages that are loaded, oldest first. */
  marks: readonly Exclude<Mark, CallMark>[];
}

export const NO_MARKS: Marks = { calls: new Map(), marks: [] };

/** The answer for an older page may be overtaken by the feed, so it replaces nothing. */
export function withMarks(known: Marks, received: Mark[], from: 'feed' | 'page'): Marks {
  const merged = <One extends Mark>(old: Iterable<One>, added: One[]): Map<string, One> =>
    new Map((from === 'feed' ? [...old, ...added] : [...added, ...old]).map((mark) => [mark.id, mark]));
  const calls = received.filter((mark) => mark.type === 'call');
  const others = received.filter((mark) => mark.type !== 'call');
  return {
    calls: calls.length > 0 ? merged(known.calls.values(), calls) : known.calls,
    marks:
      others.length > 0
        ? [...merged(known.marks, others).values()].sort((one, other) => one.at.localeCompare(other.at))
        : known.marks,
  };
}
