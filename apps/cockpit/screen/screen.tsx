import { Menu } from 'lucide-react';
import { use, useEffect, type ReactNode } from 'react';
import { InboxCount } from '../inbox/inbox-count.js';
import { Inbox } from '../inbox/inbox.js';
import { Button } from '../ui/button.js';
import { overlay$ } from './overlay.js';

interface ScreenProps {
  title: string;
  /** Goes before the title in the browser's tab. */
  alert?: string;
  subtitle?: ReactNode;
  actions?: ReactNode;
  /** For content that fills the screen and scrolls by itself. */
  fills?: boolean;
  children: ReactNode;
}

export function Screen({ title, alert, subtitle, actions, fills, children }: ScreenProps): ReactNode {
  const waiting = use(Inbox).value?.length;
  useEffect(() => {
    document.title = (waiting ? `(${waiting}) ` : '') + [alert, title, 'Decklog'].filter(Boolean).join(' · ');
  }, [waiting, alert, title]);
  return (
    <>
      <header className="screen-head">
        <span className="drawer-button">
          <Button tone="quiet" icon={Menu} iconOnly="always" onPress={() => overlay$.next('drawer')}>
            Menu
          </Button>
          <InboxCount />
        </span>
        <div className="screen-title">
          <h1 title={title}>{title}</h1>
          {subtitle && <div className="byline">{subtitle}</div>}
        </div>
        {actions}
      </header>
      {fills ? (
        children
      ) : (
        <div className="screen-body" tabIndex={0} role="region" aria-label={title}>
          <div className="page">{children}</div>
        </div>
      )}
    </>
  );
}
