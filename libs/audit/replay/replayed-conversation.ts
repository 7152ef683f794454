import {
  parentCallOf,
  textOf,
  type ChatEvent,
  type ContentBlock,
  type Replay,
  type ReplayedMessage,
} from '../../contracts/index.js';
import {
  EMPTY_FEED,
  feedAfter,
  openRecords,
  readText,
  withContent,
  type Conversation,
  type ConversationEvent,
  type Feed,
} from '../../conversations/index.js';
import { BlobStore, type Transition } from '../../event-sourcing/index.js';
import type { Mask } from '../../withholding/index.js';
import { shortened } from '../disclosed-stream.js';

const LATEST_MESSAGES = 20;
const MAX_MESSAGE_LENGTH = 4000;

export type ReplayView = Pick<Replay, 'summary' | 'messages' | 'state'>;

/** Folds the chat feed beside the state. Neither keeps a message that has ended, so those are gathered on the way. */
export class ReplayedFeed {
  feed = EMPTY_FEED;
  private readonly parts = new Map<string, ChatEvent[]>();

  note(step: Transition<Conversation | null, ConversationEvent>, at: string): void {
    const { feed, announced } = feedAfter(this.feed, step, at);
    this.feed = feed;
    for (const { event } of announced) {
      if (event.type !== 'message-end' || event.message === null) continue;
      this.parts.set(event.message, [...(this.parts.get(event.message) ?? []), event]);
      const [oldest = ''] = this.parts.keys();
      if (this.parts.size > LATEST_MESSAGES) this.parts.delete(oldest);
    }
  }

  messagesOf({ openMessages: open }: Conversation, mask: Mask): ReplayedMessage[] {
    const ended = Array.from(this.parts, ([id, parts]) => ({
      id,
      role: parts[0]?.role ?? 'notice',
      text: mask.text(
        parts
          .flatMap(({ content }) => content.map(wordsOf))
          .join('')
          .trim(),
      ),
      streaming: false,
    }));
    const streaming = open.map(({ id, role, streamed }) => ({
      id,
      role,
      text: streamed.map(({ text }) => mask.delta(text, [])).join('\n'),
      streaming: true,
    }));
    // A message that has ended only some of its parts may stop inside a secret, which only its open form hides.
    return [...ended.filter(({ id }) => !open.some((message) => message.id === id)), ...streaming]
      .filter(({ text }) => text !== '')
      .map((message) => ({
        ...message,
        text: shortened(message.text, MAX_MESSAGE_LENGTH),
        parentCall: parentCallOf(message.id),
      }));
  }
}

function wordsOf(block: ContentBlock): string {
  if (block.fragment > 0) return textOf(block);
  if (block.type === 'attachment') return '\n[attachment]';
  return block.type === 'tool-call' ? `\n${block.name} ${textOf(block)}` : `\n${textOf(block)}`;
}

/** The records that every observer could see, and the grants. Drafts and waiting prompts' texts are left out. */
export async function conversationView(
  conversation: Conversation,
  feed: Feed,
  blobs: BlobStore,
): Promise<Omit<ReplayView, 'messages'>> {
  const { title, archived, binding, run, connections, grants, queue, questions } = conversation;
  const shared = openRecords(conversation, feed).filter(
    ({ owner, record }) => owner === null || record.kind === 'grant',
  );
  const records = await Promise.all(shared.map(({ record }) => withContent(blobs, record)));
  const intents = await Promise.all(questions.map(({ intent }) => readText(blobs, intent)));
  const present = connections.filter(({ state }) => state === 'connected').map(({ actor }) => actor);
  const summary = {
    Title: title,
    Agent: archived ? `${binding.state}, archived` : binding.state,
    Place: `${binding.scope.seat} in ${binding.scope.workspace}`,
    Policy: run.policy.mode + (conversation.planning ? ', in plan mode' : ''),
    Controller: connections.find(({ mode }) => mode === 'controller')?.actor ?? 'nobody',
    Present: [...new Set(present)].join(', '),
    Grants: grants.map(({ actor }) => actor).join(', '),
    Prompts: queue.map(({ actor, state }) => `${state} (${actor})`).join(', '),
    'Awaiting approval': intents.join('\n'),
    'Awaiting an answer': conversation.dialogs
      .flatMap(({ parts }) => parts.map(({ text }) => text))
      .join('\n'),
    Stop: feed.records.flatMap((one) => (one.kind === 'stop' ? `${one.mode}: ${one.state}` : [])).join(', '),
  };
  return { summary, state: { title, archived, policy: run.policy.mode, usage: feed.usage, records } };
}
