import { DecklogError, type Operation, type ProjectionName, type TokenScope } from '../../contracts/index.js';
import type { RouteName } from '../../contracts/routes/index.js';

/** A route, a socket, or a frame of `/ws`. */
export type Reach =
  | RouteName
  | `WS ${string}`
  | 'attach'
  | 'detach'
  | 'unsubscribe'
  | 'ping'
  | `subscribe ${ProjectionName}`
  | `request ${Operation}`;

/** A `tasks` token reaches these only for a task that was submitted with it. */
export const OF_OWN_TASKS: readonly Reach[] = [
  'POST tasks/:id/cancel',
  'POST tasks/:id/retry',
  'GET tasks/:id/changes',
  'GET tasks/:id/diff',
  'GET conversations/:id/changes',
  'GET conversations/:id/diff',
];

const TASKS: Reach[] = [
  'GET me',
  'POST /mcp',
  'GET ids',
  'POST tasks',
  'GET tasks',
  'GET tasks/:id',
  ...OF_OWN_TASKS,
  'WS /ws',
  'subscribe tasks',
  'unsubscribe',
  'ping',
];

/** Nothing here may answer an approval, change a policy or a rule, or make a credential or a grant. */
const NO_APPROVE: Reach[] = [
  ...TASKS,
  'GET actors',
  'GET seats',
  'GET capabilities/:id',
  'GET audit/key',
  'GET workspaces',
  'GET worktrees',
  'GET search',
  'GET usage',
  'GET attention',
  'GET allow-rules',
  'POST attention/:id/seen',
  'GET executions',
  'GET executions/get',
  'GET executions/events',
  'GET executions/history',
  'GET executions/log',
  'GET executions/protocol',
  'POST executions/report',
  'POST executions/cancel',
  'WS /events',
  'GET conversations',
  'POST conversations',
  'GET conversations/:id',
  'PATCH conversations/:id',
  'GET conversations/:id/grants',
  'GET conversations/:id/page',
  'GET conversations/:id/marks',
  'GET conversations/:id/status',
  'GET conversations/:id/usage',
  'GET conversations/:id/records/:kind/:record',
  'GET conversations/:id/attachments/:upload',
  'GET conversations/:id/budget',
  'GET caps',
  'POST conversations/:id/prompts',
  'GET conversations/:id/turn',
  'GET conversations/:id/approvals',
  'POST conversations/:id/interrupt',
  'POST conversations/:id/stop',
  'GET conversations/:id/events',
  'GET conversations/:id/policy',
  'GET conversations/:id/questions',
  'GET conversations/:id/model',
  'PUT conversations/:id/model',
  'GET conversations/:id/commands',
  'GET conversations/:id/files',
  'GET conversations/:id/checkout',
  'GET conversations/:id/landing',
  'GET conversations/:id/review',
  'PUT conversations/:id/review/viewed',
  'POST conversations/:id/comments',
  'DELETE conversations/:id/comments/:comment',
  'POST conversations/:id/review/prompt',
  'POST conversations/:id/undo',
  'POST conversations/:id/forks',
  'GET conversations/:id/outline',
  'GET conversations/:id/links',
  'PUT conversations/:id/keeping',
  'POST conversations/:id/compaction',
  'POST conversations/:id/emergency-stop',
  'PUT conversations/:id/queue/:item/hold',
  'DELETE conversations/:id/queue/:item/hold',
  'attach',
  'detach',
  'subscribe catalogue',
  'subscribe drafts',
  'subscribe executions',
  'subscribe attention',
  'request observe',
  'request list-drafts',
  'request create-draft',
  'request update-draft',
  'request discard-draft',
  'request begin-upload',
  'request append-upload',
  'request complete-upload',
  'request discard-upload',
  'request issue-confirmation',
  'request answer-confirmation',
  'request takeover',
  'request acquire-recovery-control',
  'request prompt',
  'request edit-queued',
  'request cancel-queued',
  'request interrupt',
  'request force-stop',
  'request recover',
];

/** A narrow token reaches what is listed here and its actor may, so whatever is new is closed to it. */
const SCOPES: Record<TokenScope, { reaches: Set<Reach | undefined>; limit: string }> = {
  tasks: { reaches: new Set(TASKS), limit: 'only submit and read tasks' },
  'no-approve': { reaches: new Set(NO_APPROVE), limit: 'run agents, but not approve, share or administer' },
};

export function requireInScope(scope: TokenScope | undefined, reach: Reach | undefined): void {
  if (scope === undefined || SCOPES[scope].reaches.has(reach)) return;
  throw new DecklogError('forbidden', `This token can ${SCOPES[scope].limit}.`, 'Use one without a scope.');
}
