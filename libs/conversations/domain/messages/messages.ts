import {
  splitIntoParts,
  type ContentBlock,
  type MessageObservation,
  type WholeBlock,
} from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Conversation } from '../conversation.js';
import type { ConversationEvent } from '../events.js';
import { isBeingForceStopped } from '../stops/begin-stop.js';
import { quoteWherePossible } from './quotations.js';
import type { OpenMessage } from './transcript.js';

export function observeMessage(
  conversation: Conversation,
  observation: MessageObservation,
  context: CommandContext,
): ConversationEvent[] {
  if (observation.type === 'model-retrying') {
    return [...closeOpenMessages(conversation), ...notice(observation.problem, context)];
  }
  const { message } = observation;
  const open = conversation.transcript.open.find(({ id }) => id === message);
  const call = open?.call;
  switch (observation.type) {
    case 'message-started':
    case 'tool-started':
      return open ? [] : [observation];
    case 'text-streamed':
      return open ? [observation] : [];
    case 'tool-output-streamed':
      return call ? [{ ...observation, call }] : [];
    case 'tool-ended': {
      // While the cohort is being killed, a harness may see its tool die first and report an ordinary failure.
      const outcome =
        observation.outcome === 'completed' && observation.isError && isBeingForceStopped(conversation)
          ? 'uncertain'
          : observation.outcome;
      return call ? [{ type: 'tool-ended', message, call, outcome }] : [];
    }
    case 'message-ended': {
      const { role, nativeEntry, lastPart } = observation;
      const content = observation.content.map((block) => quoteWherePossible(conversation, message, block));
      const start: ConversationEvent[] = open ? [] : [{ type: 'message-started', message, role }];
      return [...start, { type: 'message-ended', message, nativeEntry, content, lastPart }];
    }
  }
}

/** Ends each open message with what it has so far. */
export function closeOpenMessages(conversation: Conversation): ConversationEvent[] {
  return conversation.transcript.open.flatMap((message) => {
    // A long message ends in several parts, and a crash can fall between them.
    const rest = splitIntoParts(blocksSoFar(message)).slice(message.endedParts);
    const parts = rest.length > 0 ? rest : [[]];
    return ending(
      message.id,
      parts.map((part) => part.map((block) => quoteWherePossible(conversation, message.id, block))),
    );
  });
}

/** Decklog's own word to the people watching. The agent never sees it. */
export function notice(text: string, { id }: CommandContext): ConversationEvent[] {
  const message = `${id}.notice`;
  return [
    { type: 'message-started', message, role: 'notice' },
    ...ending(message, splitIntoParts([{ type: 'text', text }])),
  ];
}

function ending(message: string, parts: ContentBlock[][]): ConversationEvent[] {
  return parts.map((content, part) => ({
    type: 'message-ended',
    message,
    nativeEntry: message,
    content,
    lastPart: part === parts.length - 1,
  }));
}

function blocksSoFar({ call, streamed }: OpenMessage): WholeBlock[] {
  if (call !== null) return [{ type: 'tool-result', call, text: streamed[0]?.text ?? '', isError: true }];
  return streamed.map(({ kind, text }) =>
    kind === 'text' ? { type: 'text', text } : { type: 'thinking', text, visibility: 'permitted-visible' },
  );
}
