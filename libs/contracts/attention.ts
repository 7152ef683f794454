import { Type, type Static } from '@sinclair/typebox';
import { closed, described, Id, integer, nullable, oneOf, Time } from './chat/primitives.js';
import { Status } from './status.js';

export const ATTENTION_KINDS = ['approval', 'question', 'finished', 'failed', 'uncertain'] as const;
export type AttentionKind = (typeof ATTENTION_KINDS)[number];

export const AttentionSubject = closed({ type: oneOf('conversation', 'task', 'execution'), id: Id });
export type AttentionSubject = Static<typeof AttentionSubject>;

/** The latest thing about one conversation, task or execution that waits for one person. */
export const AttentionItem = closed({
  id: Type.String({ description: "The subject's type and id, joined by a dash." }),
  revision: integer(0),
  kind: oneOf(...ATTENTION_KINDS),
  subject: AttentionSubject,
  title: Type.String(),
  status: described(Status, "The subject's present status. `kind` says why the item was raised."),
  reason: nullable(Type.String({ description: 'A code, for what failed, is uncertain or is asked.' })),
  tool: nullable(Type.String({ description: 'What an approval is for.' })),
  destination: nullable(
    Type.String({ description: 'The host and port, if an approval is for a connection.' }),
  ),
  at: Time,
});
export type AttentionItem = Static<typeof AttentionItem>;

export const AttentionPage = closed({
  items: Type.Array(AttentionItem),
  nextCursor: nullable(Type.String()),
});

export const WebhookStatus = closed({
  id: Id,
  origin: Type.String({ description: 'The rest of the address is left out, since it may be a secret.' }),
  waiting: integer(0),
  deliveredAt: nullable(Time),
  problem: nullable(Type.String({ description: 'Why the last attempt failed, if it did.' })),
  retryAt: nullable(Time),
  givenUp: nullable(closed({ messages: integer(1), at: Time, problem: Type.String() })),
});
export type WebhookStatus = Static<typeof WebhookStatus>;
