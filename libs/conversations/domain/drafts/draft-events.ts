import { byId, type Conversation, type Evolvers } from '../conversation.js';
import type { HeldDraft } from '../records/held-records.js';
import type { StoredText } from '../records/stored-text.js';

/** The text is not repeated here: it is in the request, which the same decision stored. */
export type DraftEvent =
  | { type: 'draft-created'; draft: string; request: string }
  | { type: 'draft-updated'; draft: string; request: string; attachments: string[] }
  | { type: 'draft-discarded'; draft: string };

export const draftEvolvers: Evolvers<DraftEvent> = {
  'draft-created'(conversation, { draft, request }, at) {
    const { actor } = byId(conversation.requests, request);
    addDraft(conversation, {
      id: draft,
      actor,
      text: textOfRequest(conversation, request),
      attachments: [],
      recoveredFrom: null,
      createdAt: at,
    });
  },
  'draft-updated'(conversation, { draft, request, attachments }) {
    reviseDraft(conversation, draft, { text: textOfRequest(conversation, request), attachments });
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

function textOfRequest(conversation: Conversation, request: string): StoredText {
  const { command } = byId(conversation.requests, request);
  if (!('text' in command)) throw new Error(`The request ${request} holds no text.`);
  return command.text;
}
