import { Type } from '@sinclair/typebox';
import { AllowRule, AllowScope } from '../allow-rules.js';
import { Budget, CapChanges, DailyCaps, Dollars } from '../budgets.js';
import { Binding, CAPABILITIES, CatalogueItem, Grant } from '../chat/control.js';
import { Page } from '../chat/history.js';
import {
  closed,
  described,
  Digest,
  Id,
  integer,
  label,
  MAX_TITLE_CHARACTERS,
  nullable,
  oneOf,
  OptionalId,
} from '../chat/primitives.js';
import { QueueItem } from '../chat/prompts.js';
import { Checkout, Diff, GitRef, Isolation, WorktreePage } from '../checkouts.js';
import { ConversationStatus, Mark, QuestionMark } from '../conversation-status.js';
import {
  BlobChunk,
  BlobName,
  ContinueRequest,
  ImportBatch,
  ImportOutline,
  ImportProgress,
  ImportSource,
} from '../imports.js';
import { Answers } from '../questions.js';
import { ConversationModel, ModelChoice } from '../models.js';
import {
  CommandInfo,
  ConversationPolicy,
  EmergencyStop,
  itemsOf,
  POLICY_MODES,
  Usage,
} from '../resources.js';
import { ADMINS, GRANTEES, MEMBERS } from '../roles.js';
import { ActorId, Expiry, Flag, Nothing, optional, paging, tagged, text } from './route.js';

const title = Type.Optional(text(MAX_TITLE_CHARACTERS));
const PageQuery = optional({ ...paging, branch: text(128) });
const TurnQuery = optional({ turn: integer(1) });

export const CONVERSATION_ROUTES = {
  ...tagged('Conversations', {
    'POST conversations': {
      roles: MEMBERS,
      summary: 'Start a conversation, and answer once its harness is ready or has failed',
      body: closed(
        {
          seat: Id,
          workspace: Id,
          title,
          ...ModelChoice.properties,
          isolation: Type.Optional(Isolation),
          ref: Type.Optional(GitRef),
          budget: Type.Optional(Dollars),
          planning: Type.Optional(Flag),
        },
        { title: 'ConversationToCreate' },
      ),
      answer: CatalogueItem,
      storesContent: true,
    },
    'GET conversations': {
      roles: GRANTEES,
      summary: 'List the conversations that you have a grant for, newest first',
      query: optional({
        ...paging,
        archived: oneOf('true', 'false'),
        running: oneOf('true', 'false'),
        order: oneOf('activity'),
        q: text(200),
      }),
      answer: closed({
        items: Type.Array(CatalogueItem),
        statuses: Type.Record(Type.String(), ConversationStatus, {
          description: "By each item's conversation.",
        }),
        position: Type.String({
          description: 'Subscribe to `catalogue` after it, to get only what changes.',
        }),
        nextCursor: OptionalId,
      }),
    },
    'GET conversations/:id': { roles: GRANTEES, summary: 'Get one conversation', answer: CatalogueItem },
    'PATCH conversations/:id': {
      roles: GRANTEES,
      summary: 'Rename, archive or restore, as its creator or an admin. Archiving force-stops the agent',
      body: optional({ title, archived: Flag }, { title: 'ConversationChanges' }),
      answer: CatalogueItem,
    },
    'GET conversations/:id/page': {
      roles: GRANTEES,
      summary: 'Read the newest entries, or older ones by cursor',
      query: PageQuery,
      answer: Page,
    },
    'GET conversations/:id/marks': {
      roles: GRANTEES,
      summary:
        'Get what became of the tool calls, and the stops, retries and changes of control, for the page with the same query',
      query: PageQuery,
      answer: itemsOf(Mark),
    },
    'GET conversations/:id/status': {
      roles: GRANTEES,
      summary: 'Get what is happening, why, since when, and what can be done next',
      answer: ConversationStatus,
    },
    'GET conversations/:id/usage': { roles: GRANTEES, summary: 'Total the tokens and cost', answer: Usage },
    'GET conversations/:id/records/:kind/:record': {
      roles: GRANTEES,
      summary: 'Get the latest form of a record that you may see, such as a proof or your own frozenPayload',
    },
    'GET conversations/:id/attachments/:upload': {
      roles: GRANTEES,
      summary: 'Download a sent attachment, or a complete upload of your own',
    },
    'GET conversations/:id/policy': {
      roles: GRANTEES,
      summary: 'Get the policy in force, and those that the seat permits',
      answer: ConversationPolicy,
    },
    'PUT conversations/:id/policy': {
      roles: GRANTEES,
      summary: 'Switch the policy, as the controller. Waiting prompts stay queued',
      body: closed({ mode: oneOf(...POLICY_MODES) }, { title: 'PolicyChoice' }),
      answer: ConversationPolicy,
    },
    'PUT conversations/:id/planning': {
      roles: GRANTEES,
      summary: 'Switch plan mode on or off, as the controller',
      body: closed({ planning: Type.Boolean() }, { title: 'PlanningChoice' }),
      answer: ConversationPolicy,
    },
    'GET conversations/:id/questions': {
      roles: GRANTEES,
      summary: "List the agent's questions and plans that wait for an answer",
      answer: itemsOf(QuestionMark),
    },
    'POST conversations/:id/questions/:question/answer': {
      roles: GRANTEES,
      summary: 'Answer a question, or accept or decline a plan, as the controller',
      body: closed({ answers: Answers }, { title: 'QuestionAnswers' }),
      answer: Nothing,
    },
    'GET conversations/:id/model': {
      roles: GRANTEES,
      summary: 'Get the model and thinking level, those that the seat permits, and how full the context is',
      answer: ConversationModel,
    },
    'PUT conversations/:id/model': {
      roles: GRANTEES,
      summary: 'Switch the model or the thinking level from the next prompt on, as the controller',
      body: ModelChoice,
      answer: ConversationModel,
    },
    'GET conversations/:id/commands': {
      roles: GRANTEES,
      summary: "List the agent's commands, templates and skills, if you may send",
      answer: itemsOf(CommandInfo),
    },
    'GET conversations/:id/files': {
      roles: GRANTEES,
      summary: "Complete a path in the agent's folder, if you may send",
      query: optional({ q: text(1000) }),
      answer: itemsOf(Type.String()),
    },
    'POST conversations/:id/compaction': {
      roles: GRANTEES,
      summary: "Compact an idle agent's context, as the controller, and answer once that is done",
      answer: Binding,
    },
    'PUT conversations/:id/queue/:item/hold': {
      roles: GRANTEES,
      summary: 'Keep a waiting prompt from starting until it is edited, as the controller',
      answer: QueueItem,
    },
    'DELETE conversations/:id/queue/:item/hold': {
      roles: GRANTEES,
      summary: 'Let a held prompt start unchanged, as the controller',
      answer: QueueItem,
    },
  }),
  ...tagged('Budgets', {
    'GET conversations/:id/budget': {
      roles: GRANTEES,
      summary: 'Get the budget, and what has been spent of it',
      answer: Budget,
    },
    'PUT conversations/:id/budget': {
      roles: GRANTEES,
      summary: 'Set the budget, or with null lift it, as the creator or an admin',
      body: closed({ limitUsd: nullable(Dollars) }, { title: 'BudgetToSet' }),
      answer: Budget,
    },
    'GET caps': {
      roles: GRANTEES,
      summary: "Get your daily cap and today's spending, or as an admin everyone's",
      answer: DailyCaps,
    },
    'PATCH caps': { roles: ADMINS, summary: 'Set or lift daily caps', body: CapChanges, answer: DailyCaps },
  }),
  ...tagged('Always allow', {
    'POST conversations/:id/allow-rules': {
      roles: GRANTEES,
      summary: "Allow an approval's command or host, now and from now on, as the controller",
      body: closed({ approval: Id, intentDigest: Digest, scope: AllowScope }, { title: 'AllowRuleToMake' }),
      answer: AllowRule,
    },
    'GET allow-rules': {
      roles: GRANTEES,
      summary:
        'List the rules of your conversations and workspaces, or of one conversation and its workspace',
      query: optional({ conversation: Id }),
      answer: itemsOf(AllowRule),
    },
    'DELETE allow-rules/:id': {
      roles: GRANTEES,
      summary: 'Revoke a rule. Connections that it let through are closed',
      answer: AllowRule,
    },
  }),

  ...tagged('Grants', {
    'POST conversations/:id/grants': {
      roles: GRANTEES,
      summary: "Grant access, as the creator or an admin. It replaces the actor's earlier grant",
      body: closed(
        {
          actor: ActorId,
          capabilities: Type.Array(oneOf(...CAPABILITIES), { uniqueItems: true }),
          expiresAt: Expiry,
          reason: Type.Optional(
            described(text(500), 'For the audit log. An admin who grants themselves access must give it.'),
          ),
        },
        { title: 'GrantToIssue' },
      ),
      answer: Grant,
    },
    'GET conversations/:id/grants': {
      roles: GRANTEES,
      summary: 'List the active grants, as the creator or an admin. That of the creator is first',
      answer: itemsOf(Grant),
    },
    'DELETE conversations/:id/grants/:grant': {
      roles: GRANTEES,
      summary: 'Revoke a grant, as the creator or an admin. Its sockets get nothing more',
      answer: Grant,
    },
  }),
  ...tagged('Recovery', {
    'POST conversations/:id/emergency-stop': {
      roles: GRANTEES,
      summary: 'Force-stop in one step, even while the log cannot be written',
      body: optional({ takeOver: Flag }, { title: 'EmergencyStopOrder' }),
      answer: EmergencyStop,
    },
    'POST conversations/:id/attestation': {
      roles: GRANTEES,
      summary: 'State, as the controller, that the processes of an uncertain force-stop are gone',
      body: closed({ statement: label(2000) }, { title: 'Attestation' }),
      answer: Binding,
    },
    'POST conversations/:id/native-session-reset': {
      roles: GRANTEES,
      summary: "Give up the harness's own history, as the controller, so that the next recover starts afresh",
      answer: Binding,
    },
  }),
  ...tagged('Worktrees and diffs', {
    'GET conversations/:id/checkout': {
      roles: GRANTEES,
      summary: 'Get where the agent works, how many others work there, and its turns',
      answer: Checkout,
    },
    'GET conversations/:id/changes': {
      roles: GRANTEES,
      summary: "Get the whole change, or one turn's, by file",
      query: TurnQuery,
      answer: Diff,
    },
    'GET conversations/:id/diff': {
      roles: GRANTEES,
      summary: "Get the whole change, or one turn's, as a unified diff",
      query: TurnQuery,
      answer: Type.String(),
      produces: 'text/x-diff; charset=utf-8',
    },
    'DELETE conversations/:id/worktree': {
      roles: GRANTEES,
      summary: 'Remove a worktree that has no unsaved work, as its creator or an admin',
      answer: Checkout,
    },
    'GET worktrees': {
      roles: MEMBERS,
      summary: "List your worktrees, or as an admin everyone's, with their unsaved work",
      query: optional(paging),
      answer: WorktreePage,
    },
  }),
  ...tagged('Imports', {
    'POST imports': {
      roles: MEMBERS,
      summary: 'Begin the import of a history, or learn how far it has come',
      body: ImportSource,
      bodyName: 'source',
      answer: ImportProgress,
      storesContent: true,
    },
    'POST imports/:id/blobs/:name': {
      roles: MEMBERS,
      summary: 'Store the next piece of a blob that a batch will name',
      params: { name: BlobName },
      body: BlobChunk,
      bodyName: 'chunk',
      answer: Nothing,
      storesContent: true,
    },
    'POST imports/:id/batches': {
      roles: MEMBERS,
      summary: 'Add the next entries to an import of your own',
      body: ImportBatch,
      bodyName: 'batch',
      answer: ImportProgress,
      storesContent: true,
    },
    'GET conversations/:id/outline': {
      roles: GRANTEES,
      summary: "List an imported conversation's branches, and the parent and subagents that you may see",
      answer: ImportOutline,
    },
    'POST conversations/:id/continuation': {
      roles: MEMBERS,
      summary:
        'Make an imported conversation live, as its creator or an admin, and answer once its harness is ready or has failed',
      body: ContinueRequest,
      answer: CatalogueItem,
      storesContent: true,
    },
  }),
};
