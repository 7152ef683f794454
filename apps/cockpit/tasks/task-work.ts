import type { Task } from '../../../libs/client/index.js';
import type { Work } from '../ui/status.js';

export function workOfTask({ id, title, status, submitter, attempts: { length } }: Task): Work {
  const about = `Task by ${submitter}${length > 1 ? `, attempt ${length}` : ''}`;
  return { href: `/tasks/${id}`, title, status, about };
}
