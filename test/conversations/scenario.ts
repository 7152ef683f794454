import { EMPTY_FEED, feedAfter } from '../../libs/conversations/projections/feed/feed.js';
import { sha256 } from '../../libs/contracts/digest.js';
import { recordSchemas, type Command, type Observation } from '../../libs/contracts/index.js';
import { requireValid } from '../../libs/contracts/validation.js';
import { targetOf } from '../../libs/conversations/domain/state/queries.js';
import type { Conversation, ConversationEvent } from '../../libs/conversations/index.js';
import { withRequestedStops } from '../../libs/conversations/projections/feed/records.js';
import { applyEvents } from '../../libs/event-sourcing/index.js';
import type { CommandContext } from '../../libs/event-sourcing/streams/decider.js';
import * as conversations from './rules.js';

export type Rules = typeof conversations;

/** An actor's name, with a device after a slash where the actor has several: `owner`, `owner/phone`. */
export type Device = string;

export const actorOf = (device: Device) => device.split('/')[0];

const MAX_COMMANDS_IN_A_ROW = 1000;

/** One conversation's deciders with a clock, as a server drives them. All that it emits is checked against the contract. */
export class Scenario {
  state: Conversation = null;
  feed = EMPTY_FEED;
  now = Date.parse('2030-01-01T00:00:00Z');
  host = { id: 'host', incarnation: 'start-0' };
  seat = {
    id: 'seat',
    harness: 'pi',
    model: 'model',
    equipment: { thinking: null, tools: [], mcpServers: [], skills: [] },
    idleStopSeconds: 7200,
  };
  reach = 'held';
  nativeSessionExists = true;

  readonly log: { at: string; events: ConversationEvent[] }[] = [];
  /** Every form of every record, in the order of sending. */
  readonly history = [];
  readonly events = [];
  readonly sockets = new Map<Device, { connection: string; ref: string }>();
  onDecision?: (records, events) => void;

  private readonly records = new Map<string, Map<string, unknown>>();
  private readonly admitted = new Map<string, string>();
  private readonly blobs = new Map<string, string>();
  private count = 0;

  constructor(readonly rules: Rules = conversations) {
    const conversation = {
      id: 'conversation',
      creator: 'owner',
      title: undefined,
      placement: this.placement,
    };
    this.decide((_, context) => rules.createConversation(conversation, context));
  }

  get at() {
    return new Date(this.now).toISOString();
  }

  get target() {
    return targetOf(this.state);
  }

  /** The server and its host restart together. */
  get cluster() {
    const { incarnation } = this.host;
    return {
      reachOf: () => ({ state: this.reach, incarnation }),
      isServerUp: (server) => server.incarnation === incarnation,
      holdsPromptsOf: () => false,
      capReached: () => undefined,
    };
  }

  get placement() {
    const digests = {
      engineDigest: sha256('engine'),
      configDigest: sha256('seat'),
      policyRevision: 'policy',
    };
    const workspace = { id: 'workspace', sourceRootRef: 'root', worktreeSeconds: 300 };
    return {
      host: 'host',
      incarnation: this.host.incarnation,
      seat: { policy: 'ask', policyModes: ['ask', 'auto-edit'], ...this.seat, ...digests },
      workspace,
    };
  }

  /** The present form of each record of a kind that there has ever been, oldest first. */
  all(kind: string) {
    return [...(this.records.get(kind)?.values() ?? [])];
  }

  latest(kind: string) {
    return this.all(kind).at(-1);
  }

  fresh(prefix: string) {
    return `${prefix}-${++this.count}`;
  }

  decide(
    decider: (conversation: Conversation, context: CommandContext) => ConversationEvent[],
    content?: string,
  ): ConversationEvent[] {
    const context = { id: this.fresh('context'), at: this.at };
    const events = decider(this.state, context);
    if (events.length === 0) return events;
    if (content !== undefined) this.blobs.set(context.id, content);
    const step = applyEvents(this.rules.conversationStreams, this.state, events, context.at);
    const { feed, announced, records } = feedAfter(this.feed, step, context.at);
    [this.state, this.feed] = [step.state, feed];
    this.log.push({ at: context.at, events });

    const addressed = withRequestedStops(records);
    for (const { record: held } of addressed) {
      const record = valid(this.withContent(held));
      this.history.push(record);
      this.records.set(record.kind, (this.records.get(record.kind) ?? new Map()).set(record.id, record));
    }
    const chatEvents = announced.map(({ event }) => valid(event));
    this.events.push(...chatEvents);
    this.onDecision?.(addressed, chatEvents);
    return events;
  }

  attach(device: Device, resumes?: string) {
    const ref = this.rules.channelRef(this.host.id, this.host.incarnation, ++this.count);
    const arrival = { actor: actorOf(device), channel: { ref, transport: 'local-terminal' }, resumes };
    const [{ connection }] = this.decide((state, context) => this.rules.connect(state, arrival, context));
    this.sockets.set(device, { connection, ref });
  }

  drop(device: Device) {
    const { connection, ref } = this.sockets.get(device);
    this.decide((state) => this.rules.disconnect(state, connection, ref));
  }

  /** Returns the reason for a refusal, or null. */
  request(device: Device, command: Command, { id = this.fresh('request'), target = {}, lookups = {} } = {}) {
    const actor = actorOf(device);
    const { connection, ref: channelRef } = this.sockets.get(device);
    const envelope = { version: 2, kind: 'clientRequest', id, connection };
    const request = valid({ ...envelope, target: { ...this.target, ...target }, command });
    const { placement, nativeSessionExists } = this;
    const submission = {
      request,
      actor,
      channelRef,
      earlierDigest: this.admitted.get(`${actor} ${id}`),
      lookups: { recovery: { placement, nativeSessionExists, snapshotDigest: sha256('head') }, ...lookups },
    };
    try {
      const [first] = this.decide(
        (state, context) => this.rules.admit(state, submission, context),
        command.text,
      );
      if (first) this.admitted.set(`${actor} ${id}`, first.operationDigest);
      return null;
    } catch (error) {
      if (!(error instanceof conversations.Refusal)) throw error;
      this.decide((state, { at }) => this.rules.recordRefusal(state, actor, request, error.reason, at));
      return error.reason;
    }
  }

  observe(observation: Observation, address = {}) {
    const { incarnation } = this.host;
    const numbered = { ...this.target, incarnation, number: ++this.count, observation, ...address };
    this.decide(
      (state, context) => this.rules.observe(state, numbered, context),
      observation.intent && conversations.shownIntent(observation.intent),
    );
  }

  runDueCommands() {
    for (let done = 0; this.rules.nextCommandAt(this.state, this.cluster) <= this.now; done += 1) {
      if (done === MAX_COMMANDS_IN_A_ROW) throw new Error('A command stays due however often it is run.');
      this.decide((state, context) => this.rules.decideDueCommand(state, this.cluster, context));
    }
  }

  restart() {
    this.host = { ...this.host, incarnation: this.fresh('start') };
  }

  view(device: Device) {
    const connection = this.sockets.get(device)?.connection ?? null;
    const viewer = { actor: actorOf(device), connection, revision: this.log.length, at: this.at };
    return valid(this.rules.clientView(this.state, viewer));
  }

  listed(actor: string) {
    return valid(this.rules.listItem(this.state, { actor, revision: this.log.length, at: this.at }));
  }

  private withContent(held) {
    if (held.kind === 'request') return { ...held, command: this.withContent(held.command) };
    if (held.kind === 'approval') return { ...held, intentDisplay: this.withContent(held.intentDisplay) };
    if (held.text?.blob) return { ...held, text: this.blobs.get(held.text.blob) };
    if (held.operation !== 'append-upload') return held;
    const { bytes, ...command } = held;
    return { ...command, dataBase64: Buffer.alloc(bytes).toString('base64') };
  }
}

export function valid(record) {
  return requireValid(recordSchemas[record.kind], record, record.kind);
}
