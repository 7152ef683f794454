import './shell.css';
import { WifiOff } from 'lucide-react';
import { useMemo, type ReactNode } from 'react';
import { Dialog, Modal, ModalOverlay } from 'react-aria-components';
import { useLocation } from 'wouter';
import { contact$ } from '../api/client.js';
import { useCurrent } from '../api/use-current.js';
import { useObserved } from '../api/use-observed.js';
import { Inbox } from '../inbox/inbox.js';
import { useInbox } from '../inbox/use-inbox.js';
import { Conversations, conversations$ } from '../conversation-list/conversations.js';
import { NewConversation } from '../conversation-list/new-conversation.js';
import { CrashGuard } from '../screen/crash-guard.js';
import { overlay$ } from '../screen/overlay.js';
import { Screens } from './screens.js';
import { Sidebar } from './sidebar.js';

const close = (): void => overlay$.next(null);

export function Shell(): ReactNode {
  const { value, error } = useObserved(conversations$);
  const conversations = useMemo(() => ({ value, error }), [value, error]);
  const inbox = useInbox();
  const overlay = useCurrent(overlay$);
  const isOffline = useCurrent(contact$) === 'offline';
  const [path] = useLocation();
  return (
    <Conversations value={conversations}>
      <Inbox value={inbox}>
        <div className="shell">
          <Sidebar />
          <main>
            {isOffline && (
              <p className="offline" role="alert">
                <WifiOff aria-hidden /> The server is out of reach. Reconnecting…
              </p>
            )}
            <CrashGuard key={path}>
              <Screens />
            </CrashGuard>
          </main>
        </div>
        <ModalOverlay className="backdrop" isOpen={overlay === 'drawer'} onOpenChange={close} isDismissable>
          <Modal className="drawer">
            <Dialog aria-label="Menu">
              <Sidebar />
            </Dialog>
          </Modal>
        </ModalOverlay>
        {overlay === 'new-conversation' && <NewConversation onClose={close} />}
      </Inbox>
    </Conversations>
  );
}
