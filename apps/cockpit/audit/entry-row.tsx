import type { ReactNode } from 'react';
import { Link } from 'wouter';
import {
  destinationIn,
  statusLabelOf,
  type AuditAction,
  type AuditEntry,
} from '../../../libs/client/index.js';
import { useMe } from '../api/me.js';
import { useListed } from '../conversation-list/conversations.js';
import { GetAccess } from '../sharing/get-access.js';
import { parseObject, readToolCall, subjectOf } from '../tools/tool-call.js';
import { Badge, type Tone } from '../ui/badge.js';
import { Facts } from '../ui/facts.js';
import { Fold } from '../ui/fold.js';
import { Revealed } from '../ui/revealed.js';
import { Moment } from '../ui/time.js';

const SUMMARY_LENGTH = 300;

const TONES: Partial<Record<AuditAction, Tone>> = {
  approved: 'good',
  denied: 'bad',
  refusal: 'bad',
  unanswered: 'warning',
  'always-allowed': 'warning',
  stop: 'warning',
  attestation: 'warning',
};
const TOOL_CALLS: AuditAction[] = ['approved', 'denied', 'unanswered'];

export function EntryRow({ entry }: { entry: AuditEntry }): ReactNode {
  const { at, actor, action, workspace, detail, rule, outcome, prompt, promptedBy, stream, revision } = entry;
  const [, kind, subject] = /^(conversation|task|execution)-(.+)/.exec(stream) ?? [];
  const { isAdmin } = useMe();
  const canOpen =
    useListed(kind === 'conversation' ? subject : null).value !== undefined || kind !== 'conversation';
  const isCall = TOOL_CALLS.includes(action);
  return (
    <li>
      <Fold
        className="audit-entry"
        summary={
          <span className="row-main">
            <span className="byline">
              <Badge tone={TONES[action] ?? 'neutral'} label={action} />
              <strong className="clipped">{actor}</strong>
              {outcome && <span className="clipped">{statusLabelOf(outcome)}</span>}
              <Moment at={at} />
            </span>
            <span className={isCall ? 'clipped mono' : 'clipped'}>
              <Revealed text={isCall ? gistOf(detail) : detail.slice(0, SUMMARY_LENGTH)} />
            </span>
            {entry.title !== null && (
              <span className="clipped muted">in {entry.title.trim() || 'Untitled'}</span>
            )}
          </span>
        }
      >
        <pre className="audit-text" tabIndex={0}>
          <Revealed text={detail} />
        </pre>
        <Facts
          of={{
            Rule: rule,
            Outcome: outcome && statusLabelOf(outcome),
            'Prompted by': promptedBy,
            Prompt: prompt,
            Workspace: workspace,
            Time: at,
            Event: `${stream}, revision ${revision}`,
          }}
        />
        <div className="audit-links">
          <Link href={`/audit/replay/${stream}?at=${revision}`}>Replay</Link>
          {kind && <Link href={`/audit?stream=${stream}`}>Only this {kind}</Link>}
          {isAdmin && kind && canOpen && <Link href={`/${kind}s/${subject}`}>Open the {kind}</Link>}
          {isAdmin && subject && !canOpen && <GetAccess conversation={subject} />}
        </div>
      </Fold>
    </li>
  );
}

function gistOf(intent: string): string {
  const destination = destinationIn(intent);
  if (destination !== null) return `connect to ${destination}`;
  const { tool, arguments: given } = parseObject(intent) ?? {};
  if (typeof tool !== 'string') return intent.slice(0, SUMMARY_LENGTH);
  return `${tool} ${subjectOf(readToolCall(tool, JSON.stringify(given)))}`;
}
