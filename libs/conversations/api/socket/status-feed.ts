import { isDeepStrictEqual } from 'node:util';
import { Outlet } from '../../../api/index.js';
import type { ConversationStatus, Page } from '../../../contracts/index.js';
import { LiveFeed } from '../../../event-sourcing/index.js';
import { Statuses, type StatusChange } from '../../projections/statuses.js';

/**
 * Sends one connection a conversation's status and marks, beside the records and chat events of CHAT-01.
 * Its marks are those of the page, and those that changed after the revision `served`.
 */
export function statusFeed(
  statuses: Statuses,
  id: string,
  { page, served }: { page?: Page; served: number },
  reader: { outlet: Outlet; maySee(): boolean; onFault(error: unknown): void },
): LiveFeed<StatusChange> {
  let marksOfPage = page && statuses.marksOf(page);
  let sentStatus: ConversationStatus | undefined;
  return new LiveFeed(statuses.changesOf(id), {
    readBacklog: () => {
      const marks = marksOfPage;
      marksOfPage = undefined;
      const missed = marks ? { id, revision: served, marks } : statuses.changedAfter(id, served);
      const status = statuses.find(id);
      return (
        missed ??
        (isDeepStrictEqual(status, sentStatus) ? undefined : { id, revision: served, status, marks: [] })
      );
    },
    deliver: async ({ revision, status, marks }) => {
      [served, sentStatus] = [revision, status ?? sentStatus];
      if (marks.length > 0 && reader.maySee())
        await reader.outlet.send({ event: 'marks', data: { conversation: id, marks } });
      if (status && reader.maySee())
        await reader.outlet.send({ event: 'status', data: { conversation: id, status } });
    },
    onFault: (error) => reader.onFault(error),
  });
}
