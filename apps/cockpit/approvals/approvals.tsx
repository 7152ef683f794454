import './approvals.css';
import type { ReactNode } from 'react';
import { useSession } from '../conversation/use-session.js';
import { ApprovalCard } from './approval-card.js';

/** One at a time, each in a new card, so that no focus or half-made click carries over to the next. */
export function Approvals(): ReactNode {
  const [first, ...others] = useSession().state.approvals;
  return first && <ApprovalCard key={first.id} approval={first} waiting={others.length} />;
}
