// Who may do what. It is written out here, and not read from the server, so that the server can be wrong.

/** Every caller but the owner and the observer has no grant for the conversation, and a full one for another. */
export const CALLERS = [
  'admin',
  'member',
  'guest',
  'auditor',
  'service',
  'host',
  'owner',
  'observer',
] as const;
export type Caller = (typeof CALLERS)[number];

/** `allowed` is any answer but a refusal of access. `hidden` is the answer that a missing thing gets. */
export type Verdict = 'allowed' | 'forbidden' | 'hidden';
export type Rule = Record<Caller, Verdict> | 'public';

function only(allowed: Caller[], hidden: Caller[] = []): Record<Caller, Verdict> {
  const verdict = (caller) =>
    allowed.includes(caller) ? 'allowed' : hidden.includes(caller) ? 'hidden' : 'forbidden';
  return Object.fromEntries(CALLERS.map((caller) => [caller, verdict(caller)])) as Record<Caller, Verdict>;
}

const MEMBERS: Caller[] = ['admin', 'member', 'owner'];
const STRANGERS: Caller[] = ['admin', 'member', 'guest', 'service'];
const anyRole = only([...CALLERS]);
const allButHosts = only([...STRANGERS, 'owner', 'observer']);
const browsers = only([...STRANGERS, 'owner', 'observer', 'auditor']);
const auditors = only(['admin', 'auditor']);
const admins = only(['admin']);
const members = only(MEMBERS);
const membersAndServices = only([...MEMBERS, 'service']);
const workers = only(['admin', 'service']);
const selfOrAdmin = only(['owner', 'admin']);
const grantees = only(['owner', 'observer'], STRANGERS);
const controller = only(['owner'], STRANGERS);
const senders = only(['owner'], STRANGERS);
const creatorOrAdmin = only(['owner', 'admin'], STRANGERS);
const importer = only(['owner'], MEMBERS);
const executionReaders = only(MEMBERS, ['guest', 'service', 'observer']);

/** Paths that start with no slash are under `/api/v1`. `actors/:id` is the owner, whose everything else is too. */
export const ROUTES: Record<string, Rule> = {
  'GET /': 'public',
  'GET /cockpit': 'public',
  'GET /cockpit/*': 'public',
  'GET /healthz': 'public',
  'GET /readyz': 'public',
  'GET /sign-in': 'public',
  'GET /events': 'public',
  'GET /peer': 'public',
  'POST /peer': 'public',
  'GET /mcp': 'public',
  'POST /mcp': allButHosts,
  'GET /metrics': workers,
  'WS /ws': allButHosts,
  'WS /events': allButHosts,
  'WS /ws/host': only(['host']),

  'GET me': anyRole,
  'GET actors': only([...MEMBERS, 'auditor']),
  'POST actors': admins,
  'PATCH actors/:id': selfOrAdmin,
  'GET actors/:id/tokens': selfOrAdmin,
  'POST actors/:id/tokens': selfOrAdmin,
  'DELETE actors/:id/tokens/:token': selfOrAdmin,
  'POST actors/:id/invitations': selfOrAdmin,
  'POST invitations': admins,
  'POST invitations/look-up': 'public',
  'POST invitations/accept': 'public',
  'POST sign-in-links': browsers,
  'POST sign-out': browsers,
  'GET single-sign-on': 'public',
  'POST single-sign-on': 'public',
  'GET /single-sign-on': 'public',
  'GET actors/:id/removal': admins,
  'DELETE actors/:id': admins,
  'POST admin-token': admins,
  'GET agents': admins,
  'POST agents/:id/stop': only([], ['admin']),

  'GET seats': members,
  'GET workspaces': members,
  'GET worktrees': members,
  'GET hosts': admins,
  'POST reload': admins,
  'DELETE hosts/:id': admins,
  'PUT hosts/:id/drain': admins,
  'DELETE hosts/:id/drain': admins,

  'GET conversations': allButHosts,
  'POST conversations': members,
  'GET conversations/:id': grantees,
  'PATCH conversations/:id': creatorOrAdmin,
  'GET conversations/:id/grants': creatorOrAdmin,
  'POST conversations/:id/grants': creatorOrAdmin,
  'DELETE conversations/:id/grants/:grant': creatorOrAdmin,
  'GET conversations/:id/page': grantees,
  'GET conversations/:id/marks': grantees,
  'GET conversations/:id/status': grantees,
  'GET conversations/:id/usage': grantees,
  'GET conversations/:id/records/:kind/:record': grantees,
  'GET conversations/:id/attachments/:upload': grantees,
  'GET conversations/:id/checkout': grantees,
  'GET conversations/:id/changes': grantees,
  'GET conversations/:id/diff': grantees,
  'GET conversations/:id/review': grantees,
  'PUT conversations/:id/review/viewed': grantees,
  'POST conversations/:id/review/prompt': controller,
  'POST conversations/:id/comments': controller,
  'DELETE conversations/:id/comments/:comment': controller,
  'POST conversations/:id/undo': controller,
  'POST conversations/:id/forks': only(['owner'], ['admin', 'member']),
  'GET conversations/:id/outline': grantees,
  'GET conversations/:id/budget': grantees,
  'PUT conversations/:id/budget': creatorOrAdmin,
  'POST conversations/:id/prompts': controller,
  'GET conversations/:id/turn': grantees,
  'GET conversations/:id/approvals': grantees,
  'POST conversations/:id/approvals/:approval': controller,
  'POST conversations/:id/interrupt': controller,
  'POST conversations/:id/stop': controller,
  'GET conversations/:id/events': grantees,
  'GET caps': allButHosts,
  'PATCH caps': admins,
  'GET conversations/:id/policy': grantees,
  'PUT conversations/:id/policy': controller,
  'PUT conversations/:id/planning': controller,
  'GET conversations/:id/questions': grantees,
  'POST conversations/:id/questions/:question/answer': controller,
  'POST conversations/:id/allow-rules': controller,
  'GET allow-rules': allButHosts,
  'DELETE allow-rules/:id': allButHosts,
  'PUT conversations/:id/queue/:item/hold': controller,
  'DELETE conversations/:id/queue/:item/hold': controller,
  'GET conversations/:id/model': grantees,
  'PUT conversations/:id/model': controller,
  'GET conversations/:id/commands': senders,
  'GET conversations/:id/files': senders,
  'POST conversations/:id/compaction': controller,
  'POST conversations/:id/emergency-stop': controller,
  'POST conversations/:id/attestation': controller,
  'POST conversations/:id/native-session-reset': controller,
  'DELETE conversations/:id/worktree': creatorOrAdmin,
  'POST conversations/:id/landing': only(['owner', 'admin'], MEMBERS),
  'GET conversations/:id/landing': only(['owner', 'observer', 'admin'], STRANGERS),
  'DELETE conversations/:id/landing': only(['owner', 'admin'], MEMBERS),
  'POST conversations/:id/discard': creatorOrAdmin,
  'POST conversations/:id/continuation': only(['owner', 'admin'], ['member']),

  'POST imports': members,
  'POST imports/:id/blobs/:name': importer,
  'POST imports/:id/batches': importer,

  'GET executions': allButHosts,
  'GET executions/get': executionReaders,
  'GET executions/events': executionReaders,
  'GET executions/history': executionReaders,
  'GET executions/log': executionReaders,
  'GET executions/protocol': allButHosts,
  'POST executions/report': membersAndServices,
  'POST executions/cancel': only(MEMBERS, ['service']),
  'POST executions/start': admins,
  'ALL executions/:action': 'public',
  'GET capabilities/:id': membersAndServices,
  'PUT capabilities/:id': admins,

  'GET tasks': membersAndServices,
  'POST tasks': members,
  'GET tasks/:id': membersAndServices,
  'GET ids': allButHosts,
  'GET conversations/:id/links': grantees,
  'POST tasks/:id/cancel': members,
  'POST tasks/:id/retry': only(['owner', 'admin']),
  'GET tasks/:id/changes': members,
  'GET tasks/:id/diff': members,
  'PUT conversations/:id/keeping': controller,
  'POST tasks/claim': workers,
  'POST tasks/:id/heartbeat': workers,
  'POST tasks/:id/resume': workers,
  'POST tasks/:id/conversation': workers,
  'POST tasks/:id/checks': workers,
  'POST tasks/:id/result': workers,

  'GET search': allButHosts,
  'GET usage': allButHosts,
  'GET attention': allButHosts,
  'POST attention/:id/seen': allButHosts,
  'POST attention/:id/dismiss': allButHosts,
  'GET webhooks': admins,

  'GET audit/commits/:commit': auditors,
  'GET streams/:name': auditors,
  'GET audit/key': browsers,
  'GET audit/feed': auditors,
  'GET audit/log': auditors,
  'GET audit/log.csv': auditors,
  'GET audit/replay/:stream': auditors,
  'GET audit/export/:stream': auditors,
  'GET withholdings': auditors,
  'POST withholdings': admins,
  'DELETE withholdings/:id': admins,
  'GET erasures': admins,
  'GET erasures/:id': admins,
  'GET erasures/:id/plan': admins,
  'PUT erasures/:id': admins,
  'DELETE erasures/:id/parts/:part': admins,
};

/** Files that are the same on every server. They pass no guard, so they answer any `Origin` too. */
export const STATIC_FILES = /^GET \/(api\/docs|api\/openapi\.json$|cockpit\/assets\/\*$)/;

/** The frames of `/ws`, for those who may open it. */
export const FRAMES = {
  attach: grantees,
  detach: allButHosts,
  request: grantees,
  subscribe: allButHosts,
  unsubscribe: allButHosts,
  ping: allButHosts,
};

/** Who is sent the owner's item of each projection. */
export const PROJECTIONS: Record<string, Caller[]> = {
  catalogue: ['owner', 'observer'],
  drafts: ['owner'],
  attention: ['owner'],
  executions: MEMBERS,
  tasks: [...MEMBERS, 'service'],
  hosts: MEMBERS,
};

/** The capability that each operation of a `request` frame needs, and arguments that are well formed. */
const draft = { draft: 'x', draftRevision: 1 };
const upload = { upload: 'x', revision: 1 };
const digest = '0'.repeat(64);
export const OPERATION_RULES: Record<string, [capability: string, fields: object]> = {
  observe: ['observe', { cursor: null, limit: 1 }],
  'list-drafts': ['draft', { cursor: null, limit: 1 }],
  'create-draft': ['draft', { text: '' }],
  'update-draft': ['draft', { draft: 'x', revision: 1, text: '', attachments: [] }],
  'discard-draft': ['draft', { draft: 'x', revision: 1 }],
  'begin-upload': ['upload', { filename: 'x', mimeType: 'text/plain', size: 1, digest }],
  'append-upload': ['upload', { ...upload, offset: 0, dataBase64: 'AAAA' }],
  'complete-upload': ['upload', upload],
  'discard-upload': ['upload', upload],
  'issue-confirmation': ['confirm', { operationToConfirm: 'force-stop' }],
  'answer-confirmation': ['confirm', { confirmation: 'x', answer: 'cancel' }],
  takeover: ['take-control', {}],
  'acquire-recovery-control': ['recover-control', { confirmation: 'x' }],
  prompt: ['send', draft],
  'edit-queued': ['send', { item: 'x', revision: 1, ...draft }],
  'cancel-queued': ['send', { item: 'x', revision: 1 }],
  approval: ['approve', { approval: 'x', choice: 'allow', intentDigest: digest }],
  interrupt: ['interrupt', {}],
  'force-stop': ['force-stop', { confirmation: 'x' }],
  recover: ['recover', { stop: 'x', confirmation: 'x' }],
};
