import type { Conversation } from '../conversation.js';
import type { ConversationEvent } from '../events.js';
import type { HeldDraft } from '../records/held-records.js';
import { Refusal, type Admitted } from '../requests/admitted.js';
import { requireOwnUpload } from '../uploads/uploads.js';

/** Twice the queue, so that a full queue can come back beside the drafts that a person already has. */
export const MAX_UNSENT_DRAFTS = 200;

export function roomForDrafts(conversation: Conversation, actor: string): number {
  return MAX_UNSENT_DRAFTS - conversation.drafts.filter((draft) => draft.actor === actor).length;
}

export function createDraft(
  _conversation: Conversation,
  { id }: Admitted<'create-draft'>,
): ConversationEvent[] {
  return [{ type: 'draft-created', draft: `${id}.draft`, request: id }];
}

export function updateDraft(
  conversation: Conversation,
  { id, grant, command }: Admitted<'update-draft'>,
): ConversationEvent[] {
  const draft = requireOwnDraft(conversation, grant.actor, command.draft, command.revision);
  for (const upload of command.attachments) requireOwnUpload(conversation, grant.actor, upload);
  return [{ type: 'draft-updated', draft: draft.id, request: id, attachments: command.attachments }];
}

export function discardDraft(
  conversation: Conversation,
  { grant, command }: Admitted<'discard-draft'>,
): ConversationEvent[] {
  const draft = requireOwnDraft(conversation, grant.actor, command.draft, command.revision);
  return [{ type: 'draft-discarded', draft: draft.id }];
}

export function requireOwnDraft(
  conversation: Conversation,
  actor: string,
  id: string,
  revision: number,
): HeldDraft {
  const draft = conversation.drafts.find((candidate) => candidate.id === id && candidate.actor === actor);
  if (!draft) throw new Refusal('draft-not-found');
  if (draft.revision !== revision) throw new Refusal('stale-revision');
  return draft;
}
