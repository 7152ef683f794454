import { canonicalJson } from '../../contracts/digest.js';
import { shortCommit } from '../../contracts/index.js';
import { TASK_MARKS, type TaskMark } from '../../contracts/tasks/task-words.js';
import { TaskChange, TaskLanding } from '../../contracts/tasks/task.js';
import { isLanding, type Conversation, type ConversationStep } from '../../conversations/index.js';
import type { TaskEvent } from './decider.js';
import type { HeldTask } from './task.js';

/** True until work that is to land has done so, or is given up. */
export function awaitsLanding({ landing }: HeldTask): boolean {
  return landing?.state === 'under-way' || landing?.state === 'held' || landing?.state === 'failed';
}

export function movesLanding({ events }: ConversationStep): boolean {
  return events.some(({ type }) => /^(landing|pull-request|discard)-/.test(type));
}

/** The conversation has the last word, since a person can land or discard its work there. */
export function landingOf(task: HeldTask, conversation: Conversation | undefined): TaskLanding | null {
  if (!conversation) return task.landing;
  const { landed, landing, pullRequest, closing, worktreeBranch } = conversation;
  if (landed) return { state: 'landed', detail: `${shortCommit(landed.commit)} on ${landed.base}` };
  if (task.landing?.state === 'landed') return task.landing;
  if (isLanding(conversation)) return { state: 'under-way', detail: null };
  if (closing === 'discarded' || (awaitsLanding(task) && worktreeBranch === null))
    return { state: 'discarded', detail: null };
  if (landing?.failure)
    return {
      state: landing.failure.code === 'land-nothing' ? 'needless' : 'failed',
      detail: landing.failure.detail,
    };
  if (pullRequest)
    return { state: pullRequest.state === 'closed' ? 'discarded' : 'proposed', detail: pullRequest.url };
  return task.landing;
}

export function noteLanding(task: HeldTask, landing: TaskLanding | null): TaskEvent[] {
  return landing && awaitsLanding(task) && canonicalJson(landing) !== canonicalJson(task.landing)
    ? [{ type: 'landing-noted', landing }]
    : [];
}

/** For work that reached the base as part of a later task's. */
export function noteLandedWith(task: HeldTask, later: string, { detail }: TaskLanding): TaskEvent[] {
  if (task.landing?.state === 'landed') return [];
  return [{ type: 'landing-noted', landing: { state: 'landed', detail: `${detail}, with task ${later}` } }];
}

/** Why the work is not to land by itself, if so. What it builds on would land with it, and so counts as its own. */
export function withholdLanding(own: TaskChange, inherited: TaskChange[]): TaskLanding | null {
  if ([own, ...inherited].every(({ files }) => files === 0)) return { state: 'needless', detail: null };
  const words = (marks: TaskMark[]): string =>
    [...new Set(marks)].map((mark) => TASK_MARKS[mark]).join(', and ');
  const doubts = words(own.marks.filter((mark) => mark !== 'no-change'));
  const theirs = words(inherited.flatMap(({ marks }) => marks.filter((mark) => mark.startsWith('edited-'))));
  if (doubts) return { state: 'held', detail: `It ${doubts}.` };
  return theirs ? { state: 'held', detail: `A task that it comes after ${theirs}.` } : null;
}
