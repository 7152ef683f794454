import { factsOf, type Task } from '../../../libs/client/index.js';
import type { Work } from '../ui/status.js';

export function workOfTask(task: Task): Work {
  const { id, title, status, submitter, attempts } = task;
  const { cost, size, landing, marks } = factsOf(task);
  const about = `Task by ${submitter}${attempts.length > 1 ? `, attempt ${attempts.length}` : ''}`;
  const facts = [cost, size, landing, task.landing?.state !== 'held' && marks].filter(Boolean).join(' · ');
  return { href: `/tasks/${id}`, title, status, about, facts };
}
