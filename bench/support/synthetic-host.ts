import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { pino } from 'pino';
import { DecklogClient } from '../../libs/client/index.js';
import { sha256 } from '../../libs/contracts/digest.js';
import {
  splitIntoParts,
  type Effect,
  type Host,
  type HostServer,
  type Inventory,
} from '../../libs/contracts/index.js';
import { Outbox } from '../../libs/agent-host/observations/outbox.js';
import { Uplink } from '../../libs/agent-host/uplink/uplink.js';
import type { ServerProcess } from '../../test/support/server-process.js';
import { until } from '../../test/support/until.js';

const NAME = 'synthetic';
const log = pino({ level: 'error' });
const offered = { users: null, ready: true, problem: null, remedy: null };
/** Hosts with the same names would be a pool, in which the server chooses. */
const inventoryOf = (id: string): Inventory => ({
  seats: [
    {
      id,
      ...offered,
      harness: 'pi',
      model: NAME,
      equipment: { thinking: null, tools: [], mcpServers: [], skills: [] },
      policy: 'auto',
      policyModes: ['auto'],
      containment: 'subreaper',
      isolation: 'unisolated',
      engineDigest: sha256(NAME),
      configDigest: sha256(NAME),
      policyRevision: NAME,
      idleStopSeconds: null,
    },
  ],
  workspaces: [{ id, ...offered, git: 'none', sourceRootRef: NAME, worktreeSeconds: 0 }],
});

/** Speaks for an agent that is in the middle of a turn. */
export class SyntheticAgent {
  private message: { id: string; text: string } | undefined;

  constructor(
    readonly conversation: string,
    private readonly outbox: Outbox,
    private readonly item: string,
  ) {}

  /** As from a harness: the host may join it to its neighbours. */
  stream(text: string): void {
    if (!this.message) {
      this.message = { id: randomUUID(), text: '' };
      this.outbox.emit({ type: 'message-started', message: this.message.id, role: 'assistant' });
    }
    this.message.text += text;
    this.outbox.emit({ type: 'text-streamed', message: this.message.id, block: 0, kind: 'text', text });
  }

  /** Makes one event of it. A repeated start stores nothing, but keeps the server from joining two pieces. */
  streamAlone(text: string): Promise<void> {
    if (this.message)
      this.outbox.emit({ type: 'message-started', message: this.message.id, role: 'assistant' });
    this.stream(text);
    return this.outbox.drained();
  }

  endTurn(): Promise<void> {
    this.endMessage();
    const usage = {
      inputTokens: 1000,
      outputTokens: 100,
      cacheReadTokens: 0,
      cacheWriteTokens: 0,
      costUsd: 0.01,
    };
    this.outbox.emit({ type: 'usage-measured', model: NAME, usage });
    this.outbox.emit({ type: 'turn-settled', item: this.item, outcome: 'finished' });
    return this.outbox.drained();
  }

  endMessage(): void {
    if (!this.message) return;
    const { id, text } = this.message;
    this.message = undefined;
    const parts = splitIntoParts([{ type: 'text', text }]);
    for (const content of parts) {
      const lastPart = content === parts.at(-1);
      this.outbox.emit({
        type: 'message-ended',
        message: id,
        role: 'assistant',
        nativeEntry: `${id}.native`,
        content,
        lastPart,
      });
    }
  }
}

/** A remote host with the product's own merging, numbering, disk buffer and link, and no harness behind them. */
export class SyntheticHost implements Partial<Host> {
  readonly id = randomUUID();
  readonly incarnation = randomUUID();
  private readonly outboxes = new Map<string, Outbox>();
  private readonly prompted = new Map<string, string>();
  private server!: HostServer;
  private uplink!: Uplink;

  private constructor(private readonly client: DecklogClient) {}

  static async join({ url, adminToken, home }: ServerProcess): Promise<SyntheticHost> {
    const host = new SyntheticHost(new DecklogClient({ url, token: adminToken }));
    const { token } = await host.client.createActor({ id: `host-${host.id.slice(0, 8)}`, role: 'host' });
    const spool = { spoolFile: join(home, `${host.id}.db`), maxSpoolBytes: 1024 * 1024 };
    await new Promise((onJoined, reject) => {
      host.uplink = new Uplink(host as Partial<Host> as Host, {
        urls: [url],
        token,
        name: NAME,
        ...spool,
        onJoined,
        log,
      });
      host.uplink.stayJoined().catch(reject);
    });
    return host;
  }

  /** Starts a conversation and gives it a prompt, as a person would. */
  async startAgent(): Promise<SyntheticAgent> {
    const { conversation } = await this.client.createConversation({ seat: this.id, workspace: this.id });
    const session = await this.client.attach(conversation);
    await session.takeOver();
    await session.send('Go on.');
    await until(() => this.prompted.has(conversation));
    session.close();
    return new SyntheticAgent(
      conversation,
      this.outboxes.get(conversation) as Outbox,
      this.prompted.get(conversation) as string,
    );
  }

  /** Resolves once all that was said is in the log, and every run has been stopped. */
  async leave(): Promise<void> {
    this.client.close();
    await this.uplink.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.leave();
  }

  connect(server: HostServer): void {
    this.server = server;
  }

  async inventory(): Promise<Inventory> {
    return inventoryOf(this.id);
  }

  async close(): Promise<void> {}

  perform(effect: Effect): void {
    const { conversation, execution } = effect;
    const outbox =
      this.outboxes.get(conversation) ??
      new Outbox({ conversation, execution, incarnation: this.incarnation }, this.server, log);
    this.outboxes.set(conversation, outbox);
    if (effect.type === 'set-watched') outbox.setWatched(effect.watched);
    if (effect.type === 'start') outbox.emit({ type: 'harness-ready' });
    if (effect.type === 'force-stop')
      outbox.emit({
        type: 'cohort-ended',
        stop: effect.stop,
        basis: 'subreaper',
        membershipComplete: true,
        members: [],
      });
    if (effect.type !== 'prompt') return;
    outbox.emit({ type: 'turn-started', item: effect.item });
    this.prompted.set(conversation, effect.item);
  }
}
