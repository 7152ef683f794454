import {
  Activity,
  ChartColumn,
  House,
  Inbox,
  ListChecks,
  Search,
  ScrollText,
  Server,
  SquarePen,
  Users,
  type LucideIcon,
} from 'lucide-react';
import type { MouseEvent, ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { useMe } from '../api/me.js';
import { InboxCount } from '../inbox/inbox-count.js';
import { ConversationList } from '../conversation-list/conversation-list.js';
import { Button } from '../ui/button.js';
import { AccountMenu } from './account-menu.js';
import logo from '../ui/logo.svg';
import { overlay$ } from '../screen/overlay.js';

function closeDrawerOnLink({ target }: MouseEvent): void {
  if ((target as Element).closest('a')) overlay$.next(null);
}

export function Sidebar(): ReactNode {
  const { isAdmin, isMember, isAuditor } = useMe();
  const audit = <Place href="/audit" icon={ScrollText} label="Audit" />;
  return (
    <nav className="sidebar" aria-label="Main" onClick={closeDrawerOnLink}>
      <Link href="/" className="brand">
        <img src={logo} alt="" /> Decklog
      </Link>
      {isAuditor ? (
        <div className="places row-main">{audit}</div>
      ) : (
        <>
          <Button
            icon={SquarePen}
            blocked={isMember ? null : 'Only members can start conversations. Ask one to share with you.'}
            onPress={() => overlay$.next('new-conversation')}
          >
            New conversation
          </Button>
          <div className="places">
            <Place href="/" icon={House} label="Home" />
            <Place href="/search" icon={Search} label="Search" />
            <Place href="/inbox" icon={Inbox} label="Inbox">
              <InboxCount />
            </Place>
            {isMember && <Place href="/tasks" icon={ListChecks} label="Tasks" />}
            <Place href="/executions" icon={Activity} label="Executions" />
            <Place href="/usage" icon={ChartColumn} label="Usage" />
            {isAdmin && <Place href="/people" icon={Users} label="People" />}
            {isAdmin && <Place href="/hosts" icon={Server} label="Hosts" />}
            {isAdmin && audit}
          </div>
          <ConversationList />
        </>
      )}
      <AccountMenu />
    </nav>
  );
}

interface PlaceProps {
  href: string;
  icon: LucideIcon;
  label: string;
  children?: ReactNode;
}

function Place({ href, icon: Icon, label, children }: PlaceProps): ReactNode {
  const [path] = useLocation();
  return (
    <Link
      href={href}
      className="place"
      aria-current={path === href || path.startsWith(`${href}/`) ? 'page' : undefined}
    >
      <Icon aria-hidden /> {label} {children}
    </Link>
  );
}
