import { Type, type Static, type TLiteral, type TObject, type TProperties } from '@sinclair/typebox';
import { MAX_PAGE_ITEMS } from '../page-size.js';
import {
  closed,
  Digest,
  Generation,
  Id,
  integer,
  label,
  MAX_ATTACHMENTS,
  MAX_UPLOAD_BYTES,
  oneOf,
  OptionalId,
  record,
  set,
  taggedBy,
  Target,
  Text,
  Time,
} from './primitives.js';

export const MAX_UPLOAD_CHUNK_BYTES = 256 * 1024;

function operation<O extends string, P extends TProperties>(
  name: O,
  properties: P,
): TObject<{ operation: TLiteral<O> } & P> {
  return closed({ operation: Type.Literal(name), ...properties });
}

export const ConfirmableOperation = oneOf('force-stop', 'recover', 'acquire-recovery-control');
export type ConfirmableOperation = Static<typeof ConfirmableOperation>;

export const fileDescription = {
  filename: label(255),
  mimeType: label(127),
  size: integer(1, MAX_UPLOAD_BYTES),
  digest: Digest,
};

const paging = { cursor: OptionalId, limit: integer(1, MAX_PAGE_ITEMS) };

const Base64Chunk = Type.String({
  minLength: 4,
  maxLength: 4 * Math.ceil(MAX_UPLOAD_CHUNK_BYTES / 3),
  pattern: '^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$',
});

const commands = [
  operation('observe', paging),
  operation('prompt', { draft: Id, draftRevision: Generation }),
  operation('takeover', {}),
  operation('edit-queued', { item: Id, revision: Generation, draft: Id, draftRevision: Generation }),
  operation('cancel-queued', { item: Id, revision: Generation }),
  operation('approval', { approval: Id, choice: Id, intentDigest: Digest }),
  operation('interrupt', {}),
  operation('force-stop', { confirmation: Id }),
  operation('recover', { stop: Id, confirmation: Id }),
  operation('acquire-recovery-control', { confirmation: Id }),
  operation('list-drafts', paging),
  operation('create-draft', { text: Text }),
  operation('update-draft', {
    draft: Id,
    revision: Generation,
    text: Text,
    attachments: set(Id, MAX_ATTACHMENTS),
  }),
  operation('discard-draft', { draft: Id, revision: Generation }),
  operation('begin-upload', fileDescription),
  operation('append-upload', {
    upload: Id,
    revision: Generation,
    offset: integer(0, MAX_UPLOAD_BYTES),
    dataBase64: Base64Chunk,
  }),
  operation('complete-upload', { upload: Id, revision: Generation }),
  operation('discard-upload', { upload: Id, revision: Generation }),
  operation('issue-confirmation', { operationToConfirm: ConfirmableOperation }),
  operation('answer-confirmation', { confirmation: Id, answer: oneOf('confirm', 'cancel') }),
];

export const Command = taggedBy('operation', commands);
export type Command = Static<typeof Command>;
export type Operation = Command['operation'];
export type CommandOf<O extends Operation> = { [Each in Command as Each['operation']]: Each }[O];

export const OPERATIONS: readonly Operation[] = commands.map((command) => command.properties.operation.const);

export const ClientRequest = record(
  'clientRequest',
  'A command as a client sends it. Its id makes a retry harmless.',
  {
    id: Id,
    connection: Id,
    target: Target,
    command: Command,
  },
);
export type ClientRequest = Static<typeof ClientRequest>;

export const AdmittedRequest = record(
  'request',
  'A command that was admitted, with the authority it was admitted under.',
  {
    id: Id,
    clientRequest: Id,
    connection: Id,
    actor: Id,
    grant: Id,
    grantRevision: Id,
    target: Target,
    operationDigest: Digest,
    command: Command,
    admittedAt: Time,
    frozenPayload: OptionalId,
  },
);
export type AdmittedRequest = Static<typeof AdmittedRequest>;

export const PROMPT_STATES = [
  'queued',
  'dispatched',
  'acknowledged',
  'working',
  'finished',
  'failed',
  'delivery-unknown',
  'recovered-as-draft',
  'recovery-failed',
  'dispatch-refused',
] as const;

export const Receipt = record('receipt', 'How far a request has come. It only moves forward.', {
  id: Id,
  request: Id,
  target: Target,
  state: oneOf('admitted', 'rejected', ...PROMPT_STATES),
  revision: Generation,
  reasonCode: OptionalId,
  event: OptionalId,
  createdAt: Time,
});
export type Receipt = Static<typeof Receipt>;
