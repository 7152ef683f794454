import { Type, type Static } from '@sinclair/typebox';
import { CAPABILITIES } from '../roles.js';
import { ConfirmableOperation, OPERATIONS } from './requests.js';
import {
  closed,
  Digest,
  Generation,
  Harness,
  Id,
  integer,
  list,
  MAX_ATTACHMENTS,
  MAX_MESSAGE_BYTES,
  MAX_TITLE_CHARACTERS,
  MAX_UPLOAD_BYTES,
  nullable,
  oneOf,
  OptionalId,
  record,
  Scope,
  set,
  Target,
  Time,
} from './primitives.js';

export const Binding = record('binding', 'One run of a harness for a conversation.', {
  id: Id,
  scope: Scope,
  harness: Harness,
  nativeSession: Id,
  branch: Id,
  execution: Id,
  engineDigest: Digest,
  configDigest: Digest,
  policyRevision: Id,
  sourceRootRef: Id,
  snapshotDigest: Digest,
  cohortRef: Id,
  controllerGeneration: Generation,
  controllerConnection: OptionalId,
  state: oneOf('reserved', 'active', 'stopping', 'uncertain', 'stopped'),
  admission: oneOf('closed', 'open'),
  createdAt: Time,
  stop: OptionalId,
});
export type Binding = Static<typeof Binding>;

export const Grant = record('grant', 'What one actor may do in one conversation, and until when.', {
  id: Id,
  revision: Id,
  actor: Id,
  scope: Scope,
  capabilities: set(oneOf(...CAPABILITIES), CAPABILITIES.length),
  state: oneOf('active', 'revoked'),
  expiresAt: Time,
});
export type Grant = Static<typeof Grant>;

export const Connection = record(
  'connection',
  "An actor's place in a conversation, held by one socket at a time.",
  {
    id: Id,
    actor: Id,
    grant: Id,
    grantRevision: Id,
    conversation: Id,
    mode: oneOf('observer', 'controller'),
    transport: oneOf('local-browser', 'local-terminal', 'private-host'),
    state: oneOf('connected', 'disconnected', 'revoked'),
    authenticatedChannelRef: Id,
    createdAt: Time,
    generation: Generation,
  },
);
export type Connection = Static<typeof Connection>;

export const Confirmation = record(
  'confirmation',
  'A short-lived, single-use consent to a drastic operation.',
  {
    id: Id,
    actor: Id,
    connection: Id,
    target: Target,
    operation: ConfirmableOperation,
    intentDigest: Digest,
    expiresAt: Time,
    state: oneOf('pending', 'confirmed', 'consumed', 'expired', 'cancelled'),
    connectionGeneration: Generation,
    stop: OptionalId,
  },
);
export type Confirmation = Static<typeof Confirmation>;

export const ClientView = record(
  'clientView',
  'What a connection may do now, with a reason for all that it may not.',
  {
    id: Id,
    connection: Id,
    revision: Generation,
    target: Target,
    controlMode: oneOf('observer', 'controller'),
    operations: list(
      closed({ operation: oneOf(...OPERATIONS), enabled: Type.Boolean(), reason: OptionalId }),
      OPERATIONS.length,
    ),
    limits: closed({
      attachments: integer(0, MAX_ATTACHMENTS),
      fileBytes: integer(0, MAX_UPLOAD_BYTES),
      messageBytes: integer(0, MAX_MESSAGE_BYTES),
      verified: Type.Boolean(),
    }),
    createdAt: Time,
  },
);
export type ClientView = Static<typeof ClientView>;

export const CatalogueItem = record('catalogueItem', 'A conversation as one caller sees it in a list.', {
  conversation: Id,
  scope: Scope,
  title: Type.String({ maxLength: MAX_TITLE_CHARACTERS }),
  harness: Harness,
  branch: Id,
  history: Type.Boolean(),
  readOnly: Type.Boolean(),
  conversationCreatedAt: nullable(Time),
  engineStartedAt: nullable(Time),
  lastActivityAt: nullable(Time),
  controlMode: oneOf('observer', 'controller', 'unavailable'),
  availability: oneOf('available', 'unverified', 'denied', 'offline', 'error'),
  currentView: ClientView,
});
export type CatalogueItem = Static<typeof CatalogueItem>;
