import {
  MAX_BLOCKS,
  type ChatEvent,
  type ContentBlock,
  type MessageRole,
  type ToolOutcome,
  type WholeBlock,
} from '../../../contracts/index.js';
import { byId, type Conversation, type Evolvers } from '../conversation.js';
import { runningPrompt } from '../queue/queue-states.js';
import { noteCall } from '../stops/effect-report.js';
import { resolveQuotation, type StoredBlock } from './quotations.js';
import { announce, type OpenMessage, type StreamedBlock } from './transcript.js';

export type MessageEvent =
  | { type: 'message-started'; message: string; role: MessageRole }
  | ({ type: 'text-streamed'; message: string } & StreamedBlock)
  | { type: 'tool-started'; message: string; call: string; name: string }
  | { type: 'tool-output-streamed'; message: string; call: string; text: string; mode: 'append' | 'replace' }
  | { type: 'tool-ended'; message: string; call: string; outcome: ToolOutcome }
  | {
      type: 'message-ended';
      message: string;
      nativeEntry: string;
      content: StoredBlock[];
      lastPart: boolean;
    };

export function isStreamedText({ type }: { type: string }): boolean {
  return type === 'text-streamed' || type === 'tool-output-streamed';
}

export const messageEvolvers: Evolvers<MessageEvent> = {
  'message-started'(conversation, { message, role }, at) {
    announce(conversation, 'message-start', at, addressOf(open(conversation, message, role, null)));
  },

  'text-streamed'(conversation, { message: id, block, kind, text }, at) {
    const message = byId(conversation.transcript.open, id);
    streamedBlock(message, block, kind).text += text;
    const delta: WholeBlock =
      kind === 'text' ? { type: 'text', text } : { type: 'thinking', text, visibility: 'permitted-visible' };
    announce(
      conversation,
      `${kind}-delta`,
      at,
      Object.assign(addressOf(message), update(delta, block, 'append')),
    );
  },

  'tool-started'(conversation, { message: id, call, name }, at) {
    noteCall(conversation, call);
    const message = open(conversation, id, 'tool', call);
    announce(conversation, 'tool-start', at, {
      ...addressOf(message),
      ...update({ type: 'tool-call', call, name, argumentsText: '' }, 0, 'none'),
    });
  },

  'tool-output-streamed'(conversation, { message: id, call, text, mode }, at) {
    const message = byId(conversation.transcript.open, id);
    const output = streamedBlock(message, 0, 'text');
    output.text = mode === 'append' ? output.text + text : text;
    announce(conversation, 'tool-update', at, {
      ...addressOf(message),
      ...update({ type: 'tool-result', call, text, isError: false }, 0, mode),
    });
  },

  'tool-ended'(conversation, { message, call, outcome }, at) {
    noteCall(conversation, call).ended = { outcome, evidence: message };
    conversation.answers = conversation.answers.filter((answer) => answer.call !== call);
    announce(conversation, 'tool-end', at, addressOf(byId(conversation.transcript.open, message)));
  },

  'message-ended'(conversation, event, at) {
    const { transcript } = conversation;
    const message = byId(transcript.open, event.message);
    const content = event.content.map((block) => resolveQuotation(conversation, message.id, block));
    for (const block of content) if (block.type === 'tool-call') noteCall(conversation, block.call);

    const part = message.endedParts;
    const entry = `${message.id}.${part}`;
    const links = { parent: transcript.lastEntry, nativeEntry: event.nativeEntry };
    message.endedParts += 1;
    transcript.lastEntry = entry;
    if (event.lastPart) transcript.open = transcript.open.filter(({ id }) => id !== message.id);
    announce(
      conversation,
      'message-end',
      at,
      { ...addressOf(message), entry, part, lastPart: event.lastPart, updateMode: 'replace', content },
      links,
    );
  },
};

function open(conversation: Conversation, id: string, role: MessageRole, call: string | null): OpenMessage {
  const message = {
    id,
    role,
    request: runningPrompt(conversation)?.request ?? null,
    call,
    openedAt: conversation.transcript.sequence + 1,
    streamed: [],
    endedParts: 0,
  };
  conversation.transcript.open.push(message);
  return message;
}

function streamedBlock(message: OpenMessage, block: number, kind: StreamedBlock['kind']): StreamedBlock {
  const known = message.streamed.find((streamed) => streamed.block === block);
  if (known) return known;
  const started = { block, kind, text: '' };
  message.streamed.push(started);
  return started;
}

function addressOf({ id, role, request }: OpenMessage): Partial<ChatEvent> {
  return { message: id, role, request };
}

function update(delta: WholeBlock, block: number, updateMode: ChatEvent['updateMode']): Partial<ChatEvent> {
  const content: ContentBlock[] = [{ block, fragment: 0, lastFragment: false, ...delta }];
  return { content, updateMode, contentIndex: block < MAX_BLOCKS ? block : null };
}
