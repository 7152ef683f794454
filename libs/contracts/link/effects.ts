import { Type, type TLiteral, type TObject, type TProperties } from '@sinclair/typebox';
import { closed, Digest, Id, integer, taggedBy, Time } from '../chat/primitives.js';
import { Start } from '../checkouts.js';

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

export const AttachmentSchema = closed({
  upload: Id,
  blob: Id,
  filename: Type.String(),
  mimeType: Type.String(),
  size: integer(0),
  digest: Digest,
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
    /** An imported history, as gzipped rows, which the host first makes into the session to resume. */
    history: Type.Optional(AttachmentSchema),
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
  }),
  variant('answer', { ...addressed, nativeRequest: Id, allow: Type.Boolean(), reason: Type.String() }),
  // Given only between turns. An interrupt ends it.
  variant('compact', { ...addressed, compaction: Id }),
  variant('interrupt', { ...addressed, stop: Id }),
  // Asks for proof that the harness holds no input of its own. The running turn goes on.
  variant('reconcile', { ...addressed, stop: Id }),
  // The one effect that a restarted host also takes, since processes can outlive a host.
  variant('force-stop', { ...addressed, stop: Id, cohortRef: Id }),
]);
