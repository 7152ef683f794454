import * as chat from '../../libs/contracts/index.js';
import * as tasks from '../../libs/contracts/tasks/index.js';
import { reportAnswer, reportInput } from './execution-documents.js';
import type { DocumentSource } from './schema-document.js';

export const chat01: DocumentSource = {
  file: 'chat-01.schema.json',
  title: 'CHAT-01 records',
  description:
    'Every record of a Decklog conversation. Where the kind is known, validate against #/$defs/KIND, ' +
    'which gives clearer errors. Generated from libs/contracts by `npm run schemas`.',
  root: chat.taggedBy('kind', Object.values(chat.recordSchemas)),
  definitions: {
    ...chat.recordSchemas,
    command: chat.Command,
    contentBlock: chat.ContentBlock,
    approvalChoice: chat.ApprovalChoice,
    cohortMember: chat.CohortMember,
    target: chat.Target,
    scope: chat.Scope,
    harness: chat.Harness,
    messageRole: chat.MessageRole,
    confirmableOperation: chat.ConfirmableOperation,
    id: chat.Id,
    optionalId: chat.OptionalId,
    ids: chat.Ids,
    digest: chat.Digest,
    time: chat.Time,
    generation: chat.Generation,
    text: chat.Text,
  },
};

export const resultV1: DocumentSource = {
  file: 'result-v1.schema.json',
  title: 'Task result, version 1',
  description:
    'How one attempt at a task ended. #/$defs/payload is what a model must answer. The server also checks what ' +
    'docs/work-protocols.md lists under "Results". Generated from libs/contracts by `npm run schemas`.',
  root: tasks.Result,
  definitions: {
    ulid: tasks.Ulid,
    member: tasks.WorkerName,
    timestamp: tasks.Timestamp,
    check: tasks.Check,
    model: tasks.ResultModel,
    usage: tasks.ResultUsage,
    error: tasks.ResultError,
    payload: tasks.Payload,
  },
};

/** Everything in `schemas/`. */
export const documents: DocumentSource[] = [chat01, reportInput, reportAnswer, resultV1];
