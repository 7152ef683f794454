import * as chat from '../../libs/contracts/index.js';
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

/** Everything in `schemas/`. */
export const documents: DocumentSource[] = [chat01];
