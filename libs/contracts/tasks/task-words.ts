// Apart from the schemas, so that the command and the cockpit can use the words without loading TypeBox.
import { chargeOf, spentInWords, type Spent } from '../budget-words.js';

/** What a person should know of a task's work. All but the first keep it from landing by itself. */
export const TASK_MARKS = {
  'no-change': 'changed nothing',
  'no-real-check': 'has no real check',
  'edited-checks': 'edited its checks',
  'edited-tests': 'edited or deleted existing tests',
} as const;
export type TaskMark = keyof typeof TASK_MARKS;

export const TASK_LANDINGS = {
  'under-way': 'being landed',
  held: 'held for a person',
  failed: 'could not land',
  landed: 'landed',
  proposed: 'in a pull request',
  discarded: 'discarded',
  needless: 'nothing to land',
} as const;

interface Outcome {
  spent: Spent;
  change: { files: number; addedLines: number; removedLines: number; marks: TaskMark[] } | null;
  landing: { state: keyof typeof TASK_LANDINGS } | null;
}

/** Each is null where there is nothing to say. */
export function factsOf({
  spent,
  change,
  landing,
}: Outcome): Record<'cost' | 'size' | 'landing' | 'marks', string | null> {
  return {
    cost: chargeOf(spent) > 0 ? spentInWords(spent, null) : null,
    size:
      change &&
      `${change.files} ${change.files === 1 ? 'file' : 'files'} +${change.addedLines} -${change.removedLines}`,
    landing: landing ? TASK_LANDINGS[landing.state] : change?.files ? 'not landed' : null,
    marks: change?.marks.map((mark) => TASK_MARKS[mark]).join(', ') || null,
  };
}

export function hasEnded({ state }: { state: string }): boolean {
  return state === 'completed' || state === 'failed' || state === 'cancelled';
}
