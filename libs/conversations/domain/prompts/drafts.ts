import type { Draft } from '../../../contracts/index.js';
import type { Conversation, Evolvers } from '../state/conversation.js';
import type { ConversationEvent, DraftEvent } from '../state/events.js';
import { byId } from '../state/queries.js';
import { admittedRequest, Refusal, type Admitted } from '../state/request.js';
import type { WithStoredText } from '../state/shapes.js';
import type { StoredText } from '../state/stored-text.js';
import { requireOwnUpload } from './uploads.js';

/** Twice the queue, so that a full queue can come back beside the drafts that a person already has. */
const MAX_UNSENT_DRAFTS = 200;

type HeldDraft = WithStoredText<Draft>;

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

export const draftEvolvers: Evolvers<DraftEvent> = {
  'draft-created'(conversation, { draft }, at) {
    const [{ actor }, text] = [admittedRequest(conversation), requestedText(conversation)];
    addDraft(conversation, { id: draft, actor, text, attachments: [], recoveredFrom: null, createdAt: at });
  },
  'draft-updated'(conversation, { draft, attachments }) {
    reviseDraft(conversation, draft, { text: requestedText(conversation), attachments });
  },
  'draft-discarded'(conversation, { draft }) {
    reviseDraft(conversation, draft, { state: 'discarded' });
  },
};

export function addDraft(
  conversation: Conversation,
  fields: Pick<HeldDraft, 'id' | 'actor' | 'text' | 'attachments' | 'recoveredFrom' | 'createdAt'>,
): void {
  const { branch } = conversation.binding;
  conversation.drafts.push({
    version: 2,
    kind: 'draft',
    ...fields,
    conversation: conversation.id,
    branch,
    revision: 1,
    state: 'unsent',
  });
}

export function reviseDraft(conversation: Conversation, id: string, changes: Partial<HeldDraft>): void {
  const draft = byId(conversation.drafts, id);
  Object.assign(draft, changes, { revision: draft.revision + 1 });
}

function requestedText(conversation: Conversation): StoredText {
  const { command } = admittedRequest(conversation);
  if (!('text' in command)) throw new Error(`A ${command.operation} request holds no text.`);
  return command.text;
}
