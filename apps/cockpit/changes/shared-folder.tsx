import type { ReactNode } from 'react';
import { useSession } from '../session/use-session.js';
import { Callout } from '../ui/callout.js';
import { count } from '../ui/quantities.js';
import { useCheckout } from './use-checkout.js';

export function SharedFolderWarning(): ReactNode {
  const { session, state } = useSession();
  const others = useCheckout(session.conversation, state.queue.length).value?.sharedWith ?? 0;
  // A question for the person needs the room more.
  if (others === 0 || state.binding?.state !== 'active' || state.approvals.length > 0) return null;
  return (
    <Callout tone="warning">
      This agent shares its folder with {count(others, 'other')}, so their changes can collide.
    </Callout>
  );
}
