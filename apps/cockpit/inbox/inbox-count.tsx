import './inbox.css';
import { use, type ReactNode } from 'react';
import { Inbox } from './inbox.js';

const MAX_SHOWN = 99;

export function InboxCount(): ReactNode {
  const count = use(Inbox).value?.length ?? 0;
  return count > 0 && <span className="inbox-count">{count > MAX_SHOWN ? `${MAX_SHOWN}+` : count}</span>;
}
