import { defer, EMPTY, expand, map, merge, type Observable } from 'rxjs';
import type { ExecutionEvent, ExecutionHistory, LogStream } from '../../../libs/client/index.js';
import { client } from '../api/client.js';

const TAIL_EVENTS = 500;

export interface LogLine {
  sequence: number;
  stream: LogStream;
  message: string;
}

export interface LogSoFar {
  /** Grows in place, since a copy for each line would take quadratic time. */
  lines: readonly LogLine[];
  length: number;
  /** The share of what lies before the tail that has been read. Its lines are added together, at 1. */
  readShare: number;
}

/** The end of the log at once, and live. All that came before is read meanwhile. */
export function logOf(execution: string, lastSequence: number): Observable<LogSoFar> {
  const tailAfter = Math.max(0, lastSequence - TAIL_EVENTS);
  const pageAfter = (after: number): Observable<ExecutionHistory> =>
    defer(() => client.listExecutionEvents(execution, { after }));
  const isLast = (page: ExecutionHistory): boolean => !page.more || page.last_sequence >= tailAfter;
  const earlierPages =
    tailAfter === 0
      ? EMPTY
      : pageAfter(0).pipe(expand((page) => (isLast(page) ? EMPTY : pageAfter(page.last_sequence))));

  return defer(() => {
    let lines: LogLine[] = [];
    let readShare = tailAfter === 0 ? 1 : 0;
    const earlier: LogLine[] = [];
    const addPage = (page: ExecutionHistory): void => {
      earlier.push(...page.events.filter(({ sequence }) => sequence <= tailAfter).flatMap(lineOf));
      readShare = isLast(page) ? 1 : page.last_sequence / tailAfter;
      if (isLast(page)) lines = earlier.concat(lines);
    };
    return merge(
      client.followExecution(execution, tailAfter).pipe(map((event) => lines.push(...lineOf(event)))),
      earlierPages.pipe(map(addPage)),
    ).pipe(map(() => ({ lines, length: lines.length, readShare })));
  });
}

function lineOf(event: ExecutionEvent): LogLine[] {
  return event.type === 'execution.log' ? [{ sequence: event.sequence, ...event.data }] : [];
}
