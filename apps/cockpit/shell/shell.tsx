import './shell.css';
import { TriangleAlert, WifiOff } from 'lucide-react';
import { useMemo, type ReactNode } from 'react';
import { Dialog, Modal, ModalOverlay } from 'react-aria-components';
import { useLocation } from 'wouter';
import { concat, NEVER, map, of, switchMap, timer } from 'rxjs';
import { useMarks } from '../search/marks.js';
import { client, contact$, RETRY_MS } from '../api/client.js';
import { useCurrent } from '../api/use-current.js';
import { useObserved } from '../api/use-observed.js';
import { Inbox } from '../inbox/inbox.js';
import { useInbox } from '../inbox/use-inbox.js';
import { Conversations, conversations$ } from '../conversation-list/conversations.js';
import { NewConversation } from '../conversation-list/new-conversation.js';
import { CrashGuard } from '../screen/crash-guard.js';
import { overlay$ } from '../screen/overlay.js';
import { Screens } from './screens.js';
import { useMe } from '../api/me.js';
import { Sidebar } from './sidebar.js';

const close = (): void => overlay$.next(null);

/** Why the server turns a socket away. The socket keeps trying, so it is over when it is not said again. */
const outage$ = client.outages$.pipe(
  switchMap((error) => concat(of(error), timer(2 * RETRY_MS).pipe(map(() => undefined)))),
);

export function Shell(): ReactNode {
  // An auditor has no socket.
  const { isAuditor } = useMe();
  const { value, error } = useObserved(isAuditor ? NEVER : conversations$);
  const conversations = useMemo(() => ({ value, error }), [value, error]);
  const inbox = useInbox();
  const overlay = useCurrent(overlay$);
  const [path] = useLocation();
  useMarks();
  return (
    <Conversations value={conversations}>
      <Inbox value={inbox}>
        <div className="shell">
          <button
            type="button"
            className="button skip-link"
            onClick={() => document.querySelector('main')?.focus()}
          >
            Skip to the content
          </button>
          <Sidebar />
          <main tabIndex={-1}>
            <Trouble />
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

function Trouble(): ReactNode {
  const isOffline = useCurrent(contact$) === 'offline';
  const outage = useObserved(outage$).value;
  if (!isOffline && !outage) return null;
  return (
    <p className="offline" role="alert">
      {isOffline ? <WifiOff aria-hidden /> : <TriangleAlert aria-hidden />}
      {isOffline
        ? 'The server is out of reach. Reconnecting…'
        : `${outage?.message} ${outage?.suggestion ?? ''}`}
    </p>
  );
}
