import type { AttentionSubject } from '../../../libs/contracts/index.js';
import type { ReadModels } from '../storage/read-models.js';

/** An item's id is the name of its subject's stream. */
export function subjectOf(stream: string): AttentionSubject {
  const dash = stream.indexOf('-');
  return { type: stream.slice(0, dash) as AttentionSubject['type'], id: stream.slice(dash + 1) };
}

export function titleOf(readModels: ReadModels, { type, id }: AttentionSubject): string {
  switch (type) {
    case 'conversation':
      return readModels.conversations.latest(id)?.conversation.title ?? '';
    case 'task':
      return readModels.tasks.latest(id)?.spec.title ?? '';
    case 'execution':
      return readModels.executions.listings.find(id)?.title ?? '';
  }
}
