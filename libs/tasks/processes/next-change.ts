import { filter, firstValueFrom, fromEvent, merge, timer, type Observable } from 'rxjs';
import type { TaskStep } from '../projections/tasks.js';

/** What ends a long poll that nothing else has. */
export interface Patience {
  /** In epoch milliseconds. */
  deadline: number;
  /** Aborts when the caller hangs up. */
  signal: AbortSignal;
}

export function isOver({ deadline, signal }: Patience): boolean {
  return signal.aborted || Date.now() >= deadline;
}

/** Resolves at the first change that matters, or when patience runs out. */
export async function nextChange(
  changes: Observable<TaskStep>,
  matters: (change: TaskStep) => boolean,
  { deadline, signal }: Patience,
): Promise<void> {
  await firstValueFrom(
    merge(changes.pipe(filter(matters)), timer(new Date(deadline)), fromEvent(signal, 'abort')),
  );
}
