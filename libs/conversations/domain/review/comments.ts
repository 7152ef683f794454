import type { Connection } from '../../../contracts/index.js';
import { produce } from 'immer';
import {
  ClientRequest,
  DecklogError,
  LineComment,
  MAX_COMMENTS,
  NewComment,
} from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import { addDraft } from '../prompts/drafts.js';
import { admit } from '../requests/admission.js';
import type { Conversation, Evolvers } from '../state/conversation.js';
import type { ConversationEvent, ReviewEvent } from '../state/events.js';
import { controllerOf, targetOf } from '../state/queries.js';
import { storedText } from '../state/stored-text.js';

export function addComment(
  by: string,
  { comments }: Conversation,
  comment: NewComment,
  { id }: CommandContext,
): ConversationEvent[] {
  if (comments && comments.length >= MAX_COMMENTS)
    throw new DecklogError('refused', `There are ${MAX_COMMENTS} comments already.`, 'Send or remove some.');
  return [{ type: 'comment-added', comment: { id, by, ...comment } }];
}

export function removeComment(actor: string, conversation: Conversation, id: string): ConversationEvent[] {
  if (actor === requireComment(conversation, id).by || actor === conversation.creator)
    return [{ type: 'comment-removed', comment: id }];
  throw new DecklogError('forbidden', "Only its author or the conversation's creator may remove a comment.");
}

export function promptOfComments(conversation: Conversation, ids: string[]): string {
  const comments = ids
    .map((id) => requireComment(conversation, id))
    .sort((one, other) => one.path.localeCompare(other.path, 'en') || one.line - other.line)
    .map(({ path, line, side, quote, by, text }) =>
      [`${path}:${line}${side === 'old' ? ' (a removed line)' : ''}`, `> ${quote}`, `${by}: ${text}`].join(
        '\n',
      ),
    );
  const heading =
    'Address these review comments. Each quotes its line, which may have moved or changed since.';
  return [heading, ...comments].join('\n\n');
}

/** The comments close in the decision that queues their prompt, so they go out once or not at all. */
export function sendComments(
  conversation: Conversation,
  comments: string[],
  context: CommandContext,
): ConversationEvent[] {
  const controller = controllerOf(conversation) as Connection;
  const { actor, authenticatedChannelRef: channelRef } = controller;
  const text = storedText(promptOfComments(conversation, comments), context.id);
  const sent = { type: 'comments-sent', comments, actor, draft: `${context.id}.draft`, text } as const;
  const request: ClientRequest = {
    version: 2,
    kind: 'clientRequest',
    id: context.id,
    connection: controller.id,
    target: targetOf(conversation),
    command: { operation: 'prompt', draft: sent.draft, draftRevision: 1 },
  };
  const drafted = produce(conversation, (draft) => reviewEvolvers[sent.type](draft, sent, context.at));
  return [
    sent,
    ...admit(drafted, { request, actor, channelRef, earlierDigest: undefined, lookups: {} }, context),
  ];
}

function requireComment({ comments }: Conversation, id: string): LineComment {
  const comment = comments?.find((each) => each.id === id);
  if (comment) return comment;
  throw new DecklogError('conflict', 'That comment has been sent or removed.', 'Look at the comments again.');
}

export const reviewEvolvers: Evolvers<ReviewEvent> = {
  'comment-added'(conversation, { comment }, at) {
    (conversation.comments ??= []).push({ at, ...comment });
  },
  'comment-removed'(conversation, { comment }) {
    conversation.comments = conversation.comments?.filter(({ id }) => id !== comment);
  },
  'comments-sent'(conversation, { comments, actor, draft, text }, createdAt) {
    conversation.comments = conversation.comments?.filter(({ id }) => !comments.includes(id));
    addDraft(conversation, { id: draft, actor, text, attachments: [], recoveredFrom: null, createdAt });
  },
  // No rule depends on it.
  'file-viewed': () => undefined,
};
