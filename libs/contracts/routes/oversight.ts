import { Type } from '@sinclair/typebox';
import { AttentionPage, WebhookStatus } from '../attention.js';
import { AUDIT_ACTIONS } from '../audit-actions.js';
import { AuditFeed, AuditKey, AuditPage, MAX_AUDIT_ENTRIES, Replay } from '../audit.js';
import { closed, Id, integer, label, oneOf } from '../chat/primitives.js';
import { Erasure, ErasurePlan } from '../erasures.js';
import { CommitProvenance } from '../landings.js';
import { HostInfo, itemsOf, ReloadOutcome, Seat, Workspace } from '../resources.js';
import { ADMINS, ADMINS_AND_SERVICES, ALL_BUT_HOSTS, AUDITORS, GRANTEES, MEMBERS } from '../roles.js';
import { SEARCH_KINDS, SearchPage } from '../search.js';
import { UsageReport } from '../usage-report.js';
import { MAX_SECRET_LENGTH, NewWithholding, Withholding } from '../withholdings.js';
import { optional, paging, tagged, text } from './route.js';

const Cleared = closed({
  cleared: Type.Boolean({
    description: 'False if nothing waited, or what waits is newer than the revision.',
  }),
});
const Shown = optional({ revision: integer(0) });
const auditFilter = {
  actor: label(200),
  workspace: label(200),
  action: oneOf(...AUDIT_ACTIONS),
  stream: label(300),
  since: label(64),
  until: label(64),
};
const NDJSON = 'application/x-ndjson';

export const OVERSIGHT_ROUTES = {
  ...tagged('Inbox', {
    'GET attention': {
      roles: GRANTEES,
      summary: 'List what waits for you, newest first',
      query: optional(paging),
      answer: AttentionPage,
    },
    'POST attention/:id/seen': {
      roles: GRANTEES,
      summary: 'Say that you have looked, which clears a finished or failed item',
      query: Shown,
      answer: Cleared,
    },
    'POST attention/:id/dismiss': {
      roles: GRANTEES,
      summary: 'Clear an item of any kind, on all your devices',
      query: Shown,
      answer: Cleared,
    },
    'GET webhooks': {
      roles: ADMINS,
      summary: 'List the configured webhooks, and how their deliveries stand',
      answer: itemsOf(WebhookStatus),
    },
  }),
  ...tagged('Search and usage', {
    'GET search': {
      roles: GRANTEES,
      summary: 'Find text in the conversations, executions and tasks that you may see',
      query: closed({
        q: text(1000),
        ...optional({ ...paging, source: oneOf(...SEARCH_KINDS), in: label(128) }).properties,
      }),
      answer: SearchPage,
    },
    'GET usage': {
      roles: GRANTEES,
      summary:
        'Total the tokens and cost of what you may see, or as an admin of all, from one date to another',
      query: optional({ from: label(64), to: label(64), timeZone: label(64), top: integer(0) }),
      answer: UsageReport,
    },
  }),
  ...tagged('Audit', {
    'GET audit/log': {
      roles: AUDITORS,
      summary: 'List who did what, newest first. The read is itself logged',
      query: optional({ ...auditFilter, cursor: integer(0), limit: integer(1, MAX_AUDIT_ENTRIES) }),
      answer: AuditPage,
    },
    'GET audit/feed': {
      roles: AUDITORS,
      summary: 'List the entries after a cursor, oldest first, and wait up to so many seconds for one',
      query: optional({ ...auditFilter, after: integer(0), wait: integer(0, 50) }),
      answer: AuditFeed,
    },
    'GET audit/log.csv': {
      roles: AUDITORS,
      summary: 'Download every entry that matches, as CSV that is safe to open in a spreadsheet',
      query: optional(auditFilter),
      produces: 'text/csv; charset=utf-8',
    },
    'GET audit/replay/:stream': {
      roles: AUDITORS,
      summary: "Show a stream's state at a revision or a time. The read is itself logged",
      query: optional({ at: label(64) }),
      answer: Replay,
    },
    'GET audit/export/:stream': {
      roles: AUDITORS,
      summary: 'Export a raw stream as NDJSON, closed by a signed checkpoint. The read is itself logged',
      produces: NDJSON,
    },
    'GET audit/commits/:commit': {
      roles: AUDITORS,
      summary: "Find the landing behind a commit, and verify it against the conversation's history",
      params: {
        commit: Type.String({
          pattern: '^[0-9a-f]{7,64}$',
          rule: "must be at least 7 characters of a commit's id",
        }),
      },
      answer: CommitProvenance,
    },
    'GET audit/key': {
      roles: ALL_BUT_HOSTS,
      summary: 'Show the public key of the checkpoints that this server signs',
      answer: AuditKey,
    },
    'GET streams/:name': {
      roles: AUDITORS,
      summary: 'Replay a raw stream as NDJSON. It holds private drafts, so the read is itself logged',
      query: optional({ after: integer(-1, Number.MAX_SAFE_INTEGER - 1) }),
      produces: NDJSON,
    },
    'POST withholdings': {
      roles: ADMINS,
      summary: 'Hide a secret from every reader, wherever it stands. Its bytes stay in the store',
      body: closed(
        { secret: label(MAX_SECRET_LENGTH), reason: Type.Optional(text(500)) },
        { title: 'SecretToWithhold' },
      ),
      answer: NewWithholding,
    },
    'GET withholdings': {
      roles: AUDITORS,
      summary: 'List the withholdings in force, without their secrets',
      answer: itemsOf(Withholding),
    },
    'DELETE withholdings/:id': {
      roles: ADMINS,
      summary: 'Lift a withholding, which shows its text again',
      answer: Withholding,
    },
  }),
  ...tagged('Erasure', {
    'GET erasures': { roles: ADMINS, summary: 'List the erasures, newest first', answer: itemsOf(Erasure) },
    'GET erasures/:id/plan': {
      roles: ADMINS,
      summary:
        'Say what erasing a conversation, task or execution would remove and leave. A unique start of its id will do',
      answer: ErasurePlan,
    },
    'PUT erasures/:id': {
      roles: ADMINS,
      summary: 'Erase a conversation, task or execution for good. A repeat gives the first erasure',
      body: optional({ reason: text(500) }, { title: 'ErasureOrder' }),
      answer: Erasure,
    },
    'GET erasures/:id': {
      roles: ADMINS,
      summary: "Show an erasure's certificate, and who has yet to do their part",
      answer: Erasure,
    },
    'DELETE erasures/:id/parts/:part': {
      roles: ADMINS,
      summary: 'Stop waiting for a server or host that is gone for good',
      answer: Erasure,
    },
  }),
  ...tagged('Hosts', {
    'GET seats': {
      roles: MEMBERS,
      summary: 'List the seats that you may use, and whether each is ready',
      answer: itemsOf(Seat),
    },
    'GET workspaces': {
      roles: MEMBERS,
      summary: 'List the workspaces that you may use, and whether each is ready',
      answer: itemsOf(Workspace),
    },
    'GET hosts': {
      roles: ADMINS,
      summary: 'List the hosts, with the seats and workspaces that each offers',
      answer: itemsOf(HostInfo),
    },
    'POST reload': {
      roles: ADMINS,
      summary: 'Apply decklog.yaml anew on this server and on every connected host, or on one host',
      body: optional({ host: Id }, { title: 'ReloadOrder' }),
      answer: itemsOf(ReloadOutcome),
    },
    'DELETE hosts/:id': {
      roles: ADMINS,
      summary: 'Take a host that is away off the lists, until it joins again',
      answer: HostInfo,
    },
    'PUT hosts/:id/drain': {
      roles: ADMINS,
      summary: 'Give a host no new work until it restarts',
      answer: HostInfo,
    },
    'DELETE hosts/:id/drain': { roles: ADMINS, summary: 'Give a host work again', answer: HostInfo },
  }),
  ...tagged('Operations', {
    'GET /healthz': { roles: 'public', summary: 'Answer for as long as the process does' },
    'GET /readyz': {
      roles: 'public',
      summary:
        'Answer if the log does and the read models have caught up with it, else 503. It names any projection that has stopped or is being rebuilt',
    },
    'GET /metrics': {
      roles: ADMINS_AND_SERVICES,
      summary: 'Report metrics for Prometheus, also while the log is away',
      evenIfBehind: true,
    },
  }),
};
