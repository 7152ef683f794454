import {
  textOf,
  type ChatEvent,
  type ContentBlock,
  type Replay,
  type ReplayedMessage,
} from '../../contracts/index.js';
import { openRecords, readText, withContent, type Conversation } from '../../conversations/index.js';
import type { BlobStore } from '../../event-sourcing/index.js';
import type { Mask } from '../../withholding/index.js';
import { shortened } from '../shortened.js';

const LATEST_MESSAGES = 20;
const MAX_MESSAGE_LENGTH = 4000;

export type ReplayView = Pick<Replay, 'summary' | 'messages' | 'state'>;

/** A state forgets each message as it ends, so they are gathered on the way. */
export class LatestMessages {
  private readonly parts = new Map<string, ChatEvent[]>();

  note(conversation: Conversation | null): void {
    for (const { event } of conversation?.announced ?? []) {
      if (event.type !== 'message-end' || event.message === null) continue;
      this.parts.set(event.message, [...(this.parts.get(event.message) ?? []), event]);
      const [oldest = ''] = this.parts.keys();
      if (this.parts.size > LATEST_MESSAGES) this.parts.delete(oldest);
    }
  }

  at({ transcript: { open } }: Conversation, mask: Mask): ReplayedMessage[] {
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
      .map((message) => ({ ...message, text: shortened(message.text, MAX_MESSAGE_LENGTH) }));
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
  blobs: BlobStore,
): Promise<Omit<ReplayView, 'messages'>> {
  const { title, archived, usage, binding, run, connections, grants, queue, questions, stops } = conversation;
  const shared = openRecords(conversation).filter(
    ({ owner, record }) => owner === null || record.kind === 'grant',
  );
  const records = await Promise.all(shared.map(({ record }) => withContent(blobs, record)));
  const intents = await Promise.all(questions.map(({ intent }) => readText(blobs, intent)));
  const present = connections.filter(({ state }) => state === 'connected').map(({ actor }) => actor);
  const summary = {
    Title: title,
    Agent: archived ? `${binding.state}, archived` : binding.state,
    Place: `${binding.scope.seat} in ${binding.scope.workspace}`,
    Policy: run.policy.mode,
    Controller: connections.find(({ mode }) => mode === 'controller')?.actor ?? 'nobody',
    Present: [...new Set(present)].join(', '),
    Grants: grants.map(({ actor }) => actor).join(', '),
    Prompts: queue.map(({ actor, state }) => `${state} (${actor})`).join(', '),
    'Awaiting approval': intents.join('\n'),
    Stop: stops.map(({ mode, state }) => `${mode}: ${state}`).join(', '),
  };
  return { summary, state: { title, archived, policy: run.policy.mode, usage, records } };
}
