import { Type, type Static } from '@sinclair/typebox';
import { closed, Digest, Id, integer, nullable, oneOf, Time } from './chat/primitives.js';
import { UnsavedWork } from './checkouts.js';

const subject = { id: Id, type: oneOf('conversation', 'task', 'execution') };

/** What an erasure would remove, and what it would leave. */
export const ErasurePlan = closed({
  ...subject,
  title: Type.String(),
  streams: Type.Array(Id, { description: 'Its own streams. Their blobs go with them.' }),
  running: Type.Boolean({ description: 'Whether work is under way, which the erasure would end.' }),
  worktrees: Type.Array(closed({ branch: Type.String(), work: nullable(UnsavedWork) }), {
    description: 'Each goes, with its branch. `work` is null if its host could not be asked.',
  }),
  copies: Type.Array(Type.String(), { description: 'The places that may keep some of its text, in words.' }),
});
export type ErasurePlan = Static<typeof ErasurePlan>;

/** It holds nothing that anyone wrote in the streams. */
export const Certificate = closed({
  streams: Type.Array(closed({ stream: Id, events: integer(1), hash: Digest })),
  blobs: integer(0),
  costUsd: Type.Number(),
  tokens: Type.Number(),
});
export type Certificate = Static<typeof Certificate>;

const ErasurePart = closed({
  id: Id,
  type: oneOf('log', 'server', 'host'),
  name: Type.String(),
  state: oneOf('pending', 'erased', 'written-off'),
  problem: nullable(Type.String()),
});
export type ErasurePart = Static<typeof ErasurePart>;

export const Erasure = closed({
  ...subject,
  by: Id,
  at: Time,
  reason: Type.String(),
  state: oneOf('pending', 'erased'),
  /** Null for the moment in which its streams are closed and not yet measured. */
  certificate: nullable(Certificate),
  parts: Type.Array(ErasurePart),
});
export type Erasure = Static<typeof Erasure>;
