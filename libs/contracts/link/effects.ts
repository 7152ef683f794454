import { ModelChoice } from '../models.js';
import { Type, type TLiteral, type TObject, type TProperties } from '@sinclair/typebox';
import { Start } from '../checkouts.js';
import { closed, Digest, Id, integer, nullable, taggedBy, Time } from '../chat/primitives.js';
import { Answers } from '../questions.js';

/** One member of a union that is told apart by `type`. */
export function variant<Tag extends string, Fields extends TProperties>(
  type: Tag,
  fields: Fields,
): TObject<{ type: TLiteral<Tag> } & Fields> {
  return closed({ type: Type.Literal(type), ...fields });
}

/** On the wire, `execution` is the id of a run. */
export const RunAddressSchema = closed({ conversation: Id, execution: Id });
const addressed = { id: Id, ...RunAddressSchema.properties };
/** The server enforces plan mode. This lets the harness tell its model, whenever it is about to go on. */
const planning = Type.Optional(Type.Boolean());

export const AttachmentSchema = closed({
  upload: Id,
  blob: Id,
  filename: Type.String(),
  mimeType: Type.String(),
  size: integer(0),
  digest: Digest,
});

export const ForkStartSchema = closed({
  source: Id,
  /** Whether the source had a worktree. */
  worktree: Type.Boolean(),
  tree: Id,
  head: nullable(Id),
  /** The source's history is copied through the last of the marks that it holds, and up to the next prompt. */
  memory: nullable(closed({ nativeSession: Id, marks: Type.Array(Type.String()) })),
});

export const EffectSchema = taggedBy('type', [
  variant('start', {
    ...addressed,
    seat: Id,
    workspace: Id,
    /** The conversation's worktree is made and set up if need be, and is otherwise reused. */
    worktree: Type.Optional(Type.Boolean()),
    /** For a worktree that is new. */
    start: Type.Optional(Start),
    /** A UUID. With `resume`, a session that is missing fails the start. */
    nativeSession: Id,
    resume: Type.Boolean(),
    choice: Type.Optional(ModelChoice),
    /** An imported history, as gzipped rows, which the host first makes into the session to resume. */
    history: Type.Optional(AttachmentSchema),
    fork: Type.Optional(ForkStartSchema),
    cohortRef: Id,
    /** The host refuses to spawn after this time, or after a force-stop of the same run. */
    notAfter: Time,
  }),
  variant('prompt', {
    ...addressed,
    item: Id,
    nativeRequest: Id,
    text: Type.String(),
    attachments: Type.Array(AttachmentSchema),
    /** Decklog's own words to the agent, which follow the text. */
    notes: Type.Optional(Type.Array(Type.String())),
    asCommand: Type.Optional(Type.Literal(true)),
    choice: Type.Optional(ModelChoice),
    planning,
  }),
  variant('answer', {
    ...addressed,
    nativeRequest: Id,
    allow: Type.Boolean(),
    reason: Type.String(),
    answers: Type.Optional(Answers),
    planning,
  }),
  // Given only between turns. An interrupt ends it.
  variant('compact', { ...addressed, compaction: Id }),
  // Says whether anybody reads the agent's text as it comes. Its id may come again, and the latest holds.
  variant('set-watched', { ...addressed, watched: Type.Boolean() }),
  variant('interrupt', { ...addressed, stop: Id }),
  // Asks for proof that the harness holds no input of its own. The running turn goes on.
  variant('reconcile', { ...addressed, stop: Id }),
  // The one effect that a restarted host also takes, since processes can outlive a host.
  variant('force-stop', { ...addressed, stop: Id, cohortRef: Id }),
]);
