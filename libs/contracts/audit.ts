import { Type, type Static, type TNull, type TString, type TUnion } from '@sinclair/typebox';
import { AUDIT_ACTIONS, type AuditAction } from './audit-actions.js';
import { closed, described, Digest, integer, nullable, oneOf, OptionalId, Time } from './chat/primitives.js';
import type { Erasure } from './erasures.js';

export const MAX_AUDIT_ENTRIES = 500;
export const MAX_SAVED_CHECKPOINTS = 1000;

/** Leaves out EventStoreDB's own streams, whose names begin with `$`. */
export const STREAM_NAME = /^[a-z]+-[\w.:-]+$/;
const StreamName = Type.String({ pattern: STREAM_NAME.source });

function optionalText(description: string): TUnion<[TString, TNull]> {
  return nullable(Type.String({ description }));
}

export const AuditEntry = closed({
  at: Time,
  actor: Type.String(),
  action: oneOf(...AUDIT_ACTIONS),
  workspace: nullable(Type.String()),
  detail: Type.String({ description: 'The whole prompt, the exact intent of a tool call, or a few words.' }),
  rule: optionalText("The policy's rule, where that answered and no person did."),
  outcome: optionalText('How it ended, once it has.'),
  promptedBy: optionalText('For a tool call: whose prompt the agent was working on.'),
  prompt: optionalText('For a tool call: the start of that prompt.'),
  title: optionalText('The present title of the conversation, task or execution that it is about.'),
  stream: StreamName,
  revision: integer(0),
});
export type AuditEntry = Static<typeof AuditEntry>;

export const AuditPage = closed({ items: Type.Array(AuditEntry), nextCursor: nullable(Type.String()) });
export type AuditPage = Static<typeof AuditPage>;

export const AuditFeed = closed({
  items: Type.Array(closed({ ...AuditEntry.properties, cursor: Type.String({ pattern: '^\\d+$' }) })),
  nextCursor: Type.String({ description: 'Pass it, or the cursor of an entry, as `after`.' }),
});
export type AuditFeed = Static<typeof AuditFeed>;

/** Both times are RFC 3339, and both are included. */
export interface AuditFilter {
  actor?: string;
  workspace?: string;
  action?: AuditAction;
  /** A stream's name or a conversation's id, or a unique start of either. */
  stream?: string;
  since?: string;
  until?: string;
}

export const ReplayedMessage = closed({
  id: Type.String(),
  role: Type.String(),
  text: Type.String(),
  streaming: Type.Boolean(),
  parentCall: described(OptionalId, "If it is a subagent's, the tool call that started that."),
});
export type ReplayedMessage = Static<typeof ReplayedMessage>;

export const Replay = closed({
  stream: StreamName,
  revision: integer(0),
  lastRevision: integer(0),
  at: Time,
  actor: Type.String(),
  facts: Type.Array(Type.String(), { description: 'The types of the decision that ends at this revision.' }),
  summary: Type.Record(Type.String(), Type.String(), { description: 'For people. Its wording may change.' }),
  messages: Type.Array(ReplayedMessage, { description: "A conversation's latest, cut short." }),
  state: Type.Unknown(),
});
export type Replay = Static<typeof Replay>;

export const AuditKey = closed({ publicKey: Type.String({ pattern: '^[0-9a-f]{64}$' }) });

/** An event as an export has it. It is closed, so that a line can hold nothing that the chain leaves unchecked. */
export const ExportedEvent = closed({
  stream: StreamName,
  revision: integer(0),
  type: Type.String(),
  data: Type.Object({}),
  metadata: closed({
    id: Type.String(),
    format: Type.Literal(1),
    schemaVersion: integer(1),
    at: Type.String(),
    actor: Type.String(),
    causation: Type.String(),
    correlation: Type.String(),
    last: Type.Boolean(),
    salt: Type.Optional(Type.String({ pattern: '^[\\w-]{22}$' })),
    payloadDigest: Digest,
    previous: nullable(Digest),
    hash: Digest,
  }),
  withheld: Type.Optional(Type.Literal(true)),
});
export type ExportedEvent = Static<typeof ExportedEvent>;

/** A stream had this hash at this revision. */
export const StreamPoint = closed({ stream: StreamName, revision: integer(0), hash: Digest });
export type StreamPoint = Static<typeof StreamPoint>;

export const SignedCheckpoint = closed({
  checkpoint: closed({
    format: Type.Literal(1),
    ...StreamPoint.properties,
    exportedAt: Time,
    exportedBy: Type.String(),
    /** The chain cannot vouch for a masked copy, so the signature does. */
    withheld: Type.Array(closed({ revision: integer(0), digest: Digest })),
  }),
  ...AuditKey.properties,
  signature: Type.String({ pattern: '^[0-9a-f]{128}$' }),
});
export type SignedCheckpoint = Static<typeof SignedCheckpoint>;

/** The output of the job `audit.verify`. */
export interface LogVerified {
  events: number;
  streams: number;
  checkpoints: number;
  tables: number;
  /** The streams of these are gone, and a certificate accounts for each. */
  erasures: Pick<Erasure, 'id' | 'type' | 'by' | 'at' | 'state'>[];
}
