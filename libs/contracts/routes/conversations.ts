import { Type } from '@sinclair/typebox';
import { Dollars } from '../budgets.js';
import { Binding, CatalogueItem } from '../chat/control.js';
import { Page } from '../chat/history.js';
import { closed, Id, label, MAX_TITLE_CHARACTERS, oneOf, OptionalId } from '../chat/primitives.js';
import { QueueItem } from '../chat/prompts.js';
import { GitRef, Isolation } from '../checkouts.js';
import { ConversationStatus, Mark, QuestionMark } from '../conversation-status.js';
import { ConversationModel, ModelChoice } from '../models.js';
import {
  CommandInfo,
  ConversationPolicy,
  EmergencyStop,
  itemsOf,
  POLICY_MODES,
  Usage,
} from '../resources.js';
import { GRANTEES, MEMBERS } from '../roles.js';
import { Flag, optional, paging, tagged, text } from './route.js';

const title = Type.Optional(text(MAX_TITLE_CHARACTERS));
const PageQuery = optional({ ...paging, branch: text(128) });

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
};
