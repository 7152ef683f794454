import { isDeepStrictEqual } from 'node:util';
import { DecklogClient, RejectedError, type ClientOptions, type Session } from '../../libs/client/index.js';
import { textOf, type Draft, type QueueItem } from '../../libs/contracts/index.js';
import { saySlowly, shell } from '../support/scripted-model.js';
import { throughOutages, unlessMissing, type Load, type Rig } from './rig.js';

const ROUNDS = 3;

export interface Agents {
  name: string;
  seats: string[];
  lanes: number;
  /** A prompt whose turn notes the mark in `tools.log`. */
  prompt(mark: string): string;
  /** How often each prompt has reached an agent. */
  deliveries(): (text: string) => number;
}

/** They start in a moment, so many turns fit between two kills. */
export const standIns = (rig: Rig): Agents => ({
  name: 'stand-in agents',
  seats: ['stand-in'],
  lanes: 2,
  prompt: (mark) => `work ${mark}`,
  deliveries: () => rig.tally('prompts.log'),
});

export const harnesses = ({ model }: Rig): Agents => ({
  name: 'real harnesses',
  seats: ['claude-code', 'pi'],
  lanes: 1,
  prompt: (mark) => model.prompt(shell(`echo ${mark} >> tools.log`), saySlowly('That is noted now.')),
  deliveries: () => (text) => model.deliveries(text),
});

interface Prompt {
  mark: string;
  draft: Draft;
  item?: QueueItem;
  end?: string;
}

interface Conversation {
  id: string;
  prompts: Prompt[];
  shown?: string[];
}

/** A person who queues two prompts at a time, and resumes the agent whenever a kill has stopped it. */
export class ConversationLoad implements Load {
  readonly name: string;
  readonly lanes: number;
  done = 0;
  private readonly client: DecklogClient;
  private readonly conversations: Conversation[] = [];

  constructor(
    private readonly rig: Rig,
    caller: ClientOptions,
    private readonly agents: Agents,
  ) {
    ({ name: this.name, lanes: this.lanes } = agents);
    this.client = new DecklogClient(caller);
  }

  async work(): Promise<void> {
    const { client, agents, conversations } = this;
    const seat = agents.seats[conversations.length % agents.seats.length]!;
    const { conversation: id } = await throughOutages(() =>
      client.createConversation({ seat, workspace: 'main' }),
    );
    const conversation: Conversation = { id, prompts: [] };
    conversations.push(conversation);
    const session = await throughOutages(() => client.attach(id));
    for (let round = 0; round < ROUNDS; round += 1) {
      await takeCharge(session);
      await Promise.all(['a', 'b'].map((turn) => this.send(session, conversation, `${id}.${round}${turn}`)));
    }
    conversation.shown = transcriptOf(session);
    await throughOutages(() => client.updateConversation(id, { archived: true }));
    await session.until(({ binding }) => binding?.state === 'stopped');
    session.close();
  }

  async audit(): Promise<string> {
    const { rig, client } = this;
    const [deliveries, toolRuns] = [this.agents.deliveries(), rig.tally('tools.log')];
    const ends: Record<string, number> = {};
    for (const { id, prompts, shown = [] } of this.conversations) {
      for (const prompt of prompts) {
        const { mark, draft, end = 'refused' } = prompt;
        ends[end] = (ends[end] ?? 0) + 1;
        const counts = [deliveries(draft.text), toolRuns(mark)];
        const most = ['finished', 'failed', 'delivery-unknown'].includes(end) ? 1 : 0;
        const story = `Prompt ${mark} is ${end}, with ${counts[0]} deliveries and ${counts[1]} tool runs.`;
        rig.require('twice', Math.max(...counts) <= most, story);
        rig.require('lost', end !== 'finished' || Math.min(...counts) > 0, story);
        rig.require('lost', await this.isKept(id, prompt), `Prompt ${mark} is not as it was acknowledged.`);
      }
      const session = await client.attach(id).catch(unlessMissing);
      while (await session?.loadOlder());
      const kept = session ? transcriptOf(session) : [];
      session?.close();
      const isKept = isDeepStrictEqual(kept.slice(0, shown.length), shown);
      rig.require(
        'lost',
        isKept,
        `${id} showed ${JSON.stringify(shown)}, and holds ${JSON.stringify(kept)}.`,
      );
    }
    const counts = Object.entries(ends).map(([end, count]) => `${count} ${end}`);
    return `${this.conversations.length} conversations, with prompts ${counts.join(', ')}`;
  }

  private async send(session: Session, { prompts }: Conversation, mark: string): Promise<void> {
    const prompt: Prompt = { mark, draft: await session.createDraft(this.agents.prompt(mark)) };
    prompts.push(prompt);
    const sent = await session.sendDraft(prompt.draft).catch(unlessRejected);
    if (!sent) return;
    prompt.item = sent.item;
    prompt.end = (await sent.ended).state;
    if (prompt.end === 'finished') this.done += 1;
  }

  private async isKept(id: string, { draft, item, end }: Prompt): Promise<boolean> {
    const { client } = this;
    if (!item)
      return (await client.getRecord(id, 'draft', draft.id).catch(unlessMissing))?.text === draft.text;
    const payload = await client.getRecord(id, 'frozenPayload', item.frozenPayload).catch(unlessMissing);
    const stored = await client.getRecord(id, 'queueItem', item.id).catch(unlessMissing);
    return payload?.text === draft.text && stored?.state === end;
  }
}

/** A kill may void any step of it, which is then refused. */
async function takeCharge(session: Session): Promise<void> {
  for (;;) {
    const binding = await session.until(
      ({ binding }) => (binding?.state === 'active' || binding?.state === 'stopped') && binding,
    );
    if (binding.state === 'stopped') await session.recover().catch(unlessRejected);
    else if (binding.controllerConnection === session.state.connection) return;
    else await session.takeOver().catch(unlessRejected);
  }
}

function transcriptOf({ state }: Session): string[] {
  return state.transcript.messages.map(({ role, blocks }) => `${role}: ${blocks.map(textOf).join('')}`);
}

function unlessRejected(error: unknown): undefined {
  if (!(error instanceof RejectedError)) throw error;
}
