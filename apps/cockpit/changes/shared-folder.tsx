import { useState, type ReactNode } from 'react';
import { useSession } from '../session/use-session.js';
import { Callout } from '../ui/callout.js';
import { keep, kept } from '../ui/own-storage.js';
import { count } from '../ui/quantities.js';
import { useCheckout } from './use-checkout.js';

export function SharedFolderWarning(): ReactNode {
  const { session, state } = useSession();
  const others = useCheckout(session.conversation, state.queue.length).value?.sharedWith ?? 0;
  const key = `${session.conversation}/shared-folder`;
  // It is shown again if more agents join than were known of.
  const [known, setKnown] = useState(() => Number(kept(key)));
  // A question for the person needs the room more.
  if (others <= known || state.binding?.state !== 'active' || state.approvals.length > 0) return null;
  const dismiss = (): void => {
    keep(key, others);
    setKnown(others);
  };
  return (
    <Callout tone="warning" onDismiss={dismiss}>
      This agent shares its folder with {count(others, 'other')}, so their changes can collide.
    </Callout>
  );
}
