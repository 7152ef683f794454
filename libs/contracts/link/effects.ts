import { Type } from '@sinclair/typebox';
import { closed, Digest, Id, integer, taggedBy, Time } from '../chat/primitives.js';
import type { Effect } from '../host-link.js';
import { mirror } from './mirror.js';
import { variant } from './variant.js';

const addressed = { id: Id, conversation: Id, execution: Id };

const Attachment = closed({
  upload: Id,
  blob: Id,
  filename: Type.String(),
  mimeType: Type.String(),
  size: integer(0),
  digest: Digest,
});

export const EffectSchema = mirror<Effect>()(
  taggedBy('type', [
    variant('start', {
      ...addressed,
      seat: Id,
      workspace: Id,
      worktree: Type.Optional(Type.Boolean()),
      nativeSession: Id,
      resume: Type.Boolean(),
      history: Type.Optional(Attachment),
      cohortRef: Id,
      notAfter: Time,
    }),
    variant('prompt', {
      ...addressed,
      item: Id,
      nativeRequest: Id,
      text: Type.String(),
      attachments: Type.Array(Attachment),
    }),
    variant('answer', { ...addressed, nativeRequest: Id, allow: Type.Boolean(), reason: Type.String() }),
    variant('compact', { ...addressed, compaction: Id }),
    variant('interrupt', { ...addressed, stop: Id }),
    variant('reconcile', { ...addressed, stop: Id }),
    variant('force-stop', { ...addressed, stop: Id, cohortRef: Id }),
  ]),
);
