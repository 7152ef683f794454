import type { ReactNode } from 'react';
import { Link } from 'wouter';
import {
  STATUS_LABELS,
  statusLabelOf,
  statusStateOf,
  type Status,
  type StatusState,
} from '../../../libs/client/index.js';
import { Badge, type Tone } from './badge.js';
import { Ago, Elapsed } from './time.js';

export const STATUS_TONES: Record<StatusState, Tone> = {
  queued: 'neutral',
  working: 'busy',
  'needs-you': 'warning',
  idle: 'good',
  stopping: 'busy',
  stopped: 'neutral',
  uncertain: 'bad',
  finished: 'good',
  failed: 'bad',
  cancelled: 'neutral',
};

export type ShownStatus = Pick<Status, 'state' | 'reason' | 'since'>;

/** The one look of the server's status, for conversations, tasks, executions and the inbox. */
export function StatusBadge({ status: { state } }: { status: Pick<Status, 'state'> }): ReactNode {
  return <Badge tone={STATUS_TONES[state]} label={STATUS_LABELS[state]} />;
}

/** For a state that has another name on the wire, such as `succeeded`. */
export function stateOf(value: string): StatusState {
  return statusStateOf(value) ?? 'stopped';
}

/** Such states as the options of a filter. */
export function stateOptions<Value extends string>(...values: Value[]): Record<Value, { label: string }> {
  const entries = values.map((value) => [value, { label: statusLabelOf(value) }]);
  return Object.fromEntries(entries) as Record<Value, { label: string }>;
}

export function isUnderWay({ state }: Pick<Status, 'state'>): boolean {
  return state === 'queued' || state === 'working' || state === 'stopping';
}

/** A wait counts up, and all else tells how long ago it was. */
export function Since({ status }: { status: ShownStatus }): ReactNode {
  return isUnderWay(status) ? <Elapsed from={status.since} /> : <Ago at={status.since} />;
}

export interface Work {
  href: string;
  title: string;
  status: ShownStatus;
  /** What it is, or where. */
  about: string;
  /** What it has cost and changed. */
  facts?: string;
}

/** A conversation, a task or an execution in a list. */
export function WorkLink({
  href,
  title,
  status,
  about,
  facts,
  children,
}: Work & { children?: ReactNode }): ReactNode {
  return (
    <Link href={href} className="row">
      <span className="row-main">
        <strong className="clipped">{title.trim() || 'Untitled'}</strong>
        <span className="byline">
          <span className="clipped">{about}</span>
          <Since status={status} />
        </span>
        {facts && <span className="reason">{facts}</span>}
        {status.reason && <span className="reason">{status.reason}</span>}
      </span>
      {children}
      <StatusBadge status={status} />
    </Link>
  );
}
