import type { Static } from '@sinclair/typebox';
import { MAX_PAGE_ITEMS } from '../page-size.js';
import {
  Digest,
  Generation,
  Id,
  integer,
  list,
  MAX_ATTACHMENTS,
  MAX_UPLOAD_BYTES,
  oneOf,
  OptionalId,
  record,
  Scope,
  set,
  Target,
  Text,
  Time,
  when,
} from './primitives.js';
import { fileDescription, PROMPT_STATES } from './requests.js';

export const Upload = record('upload', 'A file on its way from its owner to the agent.', {
  id: Id,
  actor: Id,
  conversation: Id,
  revision: Generation,
  ...fileDescription,
  state: oneOf('receiving', 'staged', 'transferring', 'delivered', 'sent', 'rejected', 'discarded'),
  privateBlobRef: Id,
  recipientScope: Scope,
  transferAck: OptionalId,
  createdAt: Time,
  receivedBytes: integer(0, MAX_UPLOAD_BYTES),
});
export type Upload = Static<typeof Upload>;

export const Draft = record('draft', 'Text that only its author can see until it is sent.', {
  id: Id,
  actor: Id,
  conversation: Id,
  branch: Id,
  revision: Generation,
  text: Text,
  attachments: set(Id, MAX_ATTACHMENTS),
  state: oneOf('unsent', 'submitted', 'discarded'),
  recoveredFrom: OptionalId,
  createdAt: Time,
});
export type Draft = Static<typeof Draft>;

export const DraftListing = record('draftListing', "A page of one actor's unsent drafts and uploads.", {
  actor: Id,
  conversation: Id,
  snapshotRevision: Generation,
  drafts: list(Draft, MAX_PAGE_ITEMS),
  uploads: list(Upload, MAX_PAGE_ITEMS),
  nextCursor: OptionalId,
});
export type DraftListing = Static<typeof DraftListing>;

export const FrozenPayload = record('frozenPayload', 'A draft and its uploads exactly as they were queued.', {
  id: Id,
  actor: Id,
  conversation: Id,
  branch: Id,
  draft: Id,
  draftRevision: Generation,
  text: Text,
  uploads: list(Upload, MAX_ATTACHMENTS),
  digest: Digest,
  createdAt: Time,
});
export type FrozenPayload = Static<typeof FrozenPayload>;

export const QueueItem = record(
  'queueItem',
  'A prompt that waits, runs or has ended. It holds no text, so every observer may see it.',
  {
    id: Id,
    request: Id,
    actor: Id,
    target: Target,
    revision: Generation,
    draft: Id,
    payloadDigest: Digest,
    state: oneOf(...PROMPT_STATES),
    nativeRequest: OptionalId,
    recoveredDraft: OptionalId,
    createdAt: Time,
    frozenPayload: Id,
    policyRevision: Id,
    grantRevision: Id,
    failureReason: OptionalId,
  },
  [
    when(
      { state: { enum: ['recovery-failed', 'dispatch-refused'] } },
      { failureReason: Id, recoveredDraft: { const: null } },
    ),
  ],
);
export type QueueItem = Static<typeof QueueItem>;
