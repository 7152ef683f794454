import { Type } from '@sinclair/typebox';
import { CatalogueItem } from '../chat/control.js';
import { closed, described, Id, integer, oneOf } from '../chat/primitives.js';
import { Diff } from '../checkouts.js';
import { EXECUTION_ID, SILENCE_HEADER, WORKSPACE_HEADER } from '../executions/protocol.js';
import {
  CancelAnswer,
  CancelInput,
  CapabilityInput,
  ExecutionHistory,
  ExecutionList,
  RegisteredCapability,
  ReportAnswer,
  ReportInput,
  StartInput,
} from '../executions/routes.js';
import { MAX_LINE_CHARACTERS } from '../executions/text.js';
import { EXECUTION_STATES, ExecutionView } from '../executions/view.js';
import { ADMINS, ADMINS_AND_SERVICES, GRANTEES, MEMBERS, MEMBERS_AND_SERVICES } from '../roles.js';
import {
  CheckRequest,
  Claim,
  ClaimRef,
  ClaimRequest,
  Heartbeat,
  Lease,
  ResumeRequest,
} from '../tasks/claim.js';
import { Check, Result, Timestamp } from '../tasks/result.js';
import { ConversationLinks, Retry, Submission, Task, TASK_STATES, TaskPage } from '../tasks/task.js';
import { optional, paging, tagged, text } from './route.js';

const id = Type.String({ pattern: EXECUTION_ID.source });

export const WORK_ROUTES = {
  ...tagged('Executions', {
    'POST executions/report': {
      roles: MEMBERS_AND_SERVICES,
      summary: 'Report on work that you run. The first report creates the execution',
      headers: [SILENCE_HEADER, WORKSPACE_HEADER],
      body: ReportInput,
      bodyName: 'report',
      answer: ReportAnswer,
      openToLoopback: true,
      storesContent: true,
    },
    'GET executions': {
      roles: GRANTEES,
      summary: 'List the executions that you may see, newest first',
      query: optional({
        ...paging,
        limit: integer(1),
        state: oneOf(...EXECUTION_STATES),
        capability: text(MAX_LINE_CHARACTERS),
      }),
      answer: ExecutionList,
      openToLoopback: true,
    },
    'GET executions/get': {
      roles: GRANTEES,
      summary: 'Get an execution',
      query: closed({ id }),
      answer: ExecutionView,
      openToLoopback: true,
    },
    'GET executions/events': {
      roles: GRANTEES,
      summary: "Read an execution's events after a sequence",
      query: closed({ id, after: Type.Optional(integer(0)), limit: Type.Optional(integer(1)) }),
      answer: ExecutionHistory,
      openToLoopback: true,
    },
    'GET executions/history': {
      roles: GRANTEES,
      summary:
        "Stream an execution's events so far, packed, from the report that has the one after a sequence",
      query: closed({ id, after: Type.Optional(integer(0)) }),
      produces: 'application/x-ndjson',
    },
    'GET executions/log': {
      roles: GRANTEES,
      summary:
        "Download an execution's lines so far, as text: all, or from the report that has the event after a sequence",
      query: closed({ id, after: Type.Optional(integer(0)) }),
      produces: 'text/plain; charset=utf-8',
    },
    'POST executions/cancel': {
      roles: MEMBERS_AND_SERVICES,
      summary: 'Ask an execution to stop',
      body: CancelInput,
      answer: CancelAnswer,
      openToLoopback: true,
    },
    'POST executions/start': {
      roles: ADMINS,
      summary: "Start one of Decklog's own jobs",
      body: StartInput,
      answer: ExecutionView,
    },
    'GET executions/protocol': {
      roles: GRANTEES,
      summary: 'Describe the /events socket, its frames, and the limits',
      openToLoopback: true,
    },
    'GET /events': {
      roles: 'public',
      summary: 'Answer 426. The WebSocket here follows executions, and needs a token',
    },
    // For admins alone, since whoever can change a schema can turn redaction off.
    'PUT capabilities/:id': {
      roles: ADMINS,
      summary: "Register the schema that says which of a capability's inputs are sensitive",
      params: { id: Id },
      body: CapabilityInput,
      bodyName: 'capability',
      answer: RegisteredCapability,
    },
    'GET capabilities/:id': {
      roles: MEMBERS_AND_SERVICES,
      summary: 'Get a registered capability',
      answer: RegisteredCapability,
    },
  }),
  ...tagged('Tasks', {
    'POST tasks': {
      roles: MEMBERS,
      summary: 'Submit a task',
      headers: ['Idempotency-Key'],
      body: Submission,
      bodyName: 'task',
      answer: Task,
      storesContent: true,
    },
    'GET tasks': {
      roles: MEMBERS_AND_SERVICES,
      summary: 'List tasks, newest first',
      query: optional({
        ...paging,
        state: oneOf(...TASK_STATES),
        since: described(Timestamp, 'Leaves out those that ended before it.'),
      }),
      answer: TaskPage,
    },
    'GET tasks/:id': {
      roles: MEMBERS_AND_SERVICES,
      summary: 'Get a task, with its attempts and their results',
      answer: Task,
    },
    'GET ids': {
      roles: GRANTEES,
      summary: "Get the id of a conversation, or of a task, from a unique start of either's id",
      query: closed({
        start: Type.String({ minLength: 1, maxLength: 128 }),
        of: Type.Optional(oneOf('conversation', 'task')),
      }),
      answer: closed({ id: Id }),
    },
    'GET conversations/:id/links': {
      roles: GRANTEES,
      summary: 'Get the task and the executions that a conversation belongs to',
      answer: ConversationLinks,
    },
    'POST tasks/:id/cancel': {
      roles: MEMBERS,
      summary: 'Cancel a task, and force-stop its agent',
      answer: Task,
    },
    'POST tasks/:id/retry': {
      roles: MEMBERS,
      summary: 'Try a failed or cancelled task again, as its submitter or an admin',
      body: Retry,
      bodyName: 'retry',
      answer: Task,
    },
    'PUT conversations/:id/keeping': {
      roles: GRANTEES,
      summary: "Keep control of a task's agent, or hand it back to the worker",
      body: closed({ kept: Type.Boolean() }, { title: 'Keeping' }),
      answer: ConversationLinks,
    },
    'GET tasks/:id/changes': {
      roles: MEMBERS,
      summary: "Get a task's whole change, file by file, if you may use its workspace",
      answer: Diff,
    },
    'GET tasks/:id/diff': {
      roles: MEMBERS,
      summary: 'Get the same as a unified diff',
      answer: Type.String(),
      produces: 'text/x-diff; charset=utf-8',
    },
  }),
  ...tagged('Workers', {
    'POST tasks/claim': {
      roles: ADMINS_AND_SERVICES,
      summary: 'Claim the oldest free task of a kind',
      body: ClaimRequest,
      bodyName: 'claim',
      answer: Claim,
      noContent: 'No task was free within waitSeconds.',
    },
    'POST tasks/:id/heartbeat': {
      roles: ADMINS_AND_SERVICES,
      summary: 'Renew the lease, and learn of a cancel',
      body: Heartbeat,
      bodyName: 'heartbeat',
      answer: Lease,
    },
    'POST tasks/:id/resume': {
      roles: ADMINS_AND_SERVICES,
      summary: 'Start a new attempt under a fence whose lease you still hold',
      body: ResumeRequest,
      bodyName: 'resume',
      answer: Claim,
    },
    'POST tasks/:id/conversation': {
      roles: ADMINS_AND_SERVICES,
      summary: "Start the attempt's one conversation, or get it again",
      body: ClaimRef,
      bodyName: 'claim',
      answer: CatalogueItem,
    },
    'POST tasks/:id/checks': {
      roles: ADMINS_AND_SERVICES,
      summary: "Run one of the task's checks in its workspace, once in a round",
      body: CheckRequest,
      bodyName: 'check',
      answer: Check,
      noContent: 'The check has not finished. Ask again.',
    },
    'POST tasks/:id/result': {
      roles: ADMINS_AND_SERVICES,
      summary: 'End the attempt with a result-v1 document',
      body: Result,
      parsesBody: true,
      answer: Task,
    },
  }),
};
