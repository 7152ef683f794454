import type { IncomingMessage } from 'node:http';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { OnModuleDestroy } from '@nestjs/common';
import { WebSocketGateway, type OnGatewayConnection } from '@nestjs/websockets';
import type { WebSocket } from 'ws';
import {
  Authenticator,
  keepWatch,
  OpenLoopback,
  type AuthenticatedUpgrade,
  type GatewayRules,
  type Identity,
  type UpgradeGate,
} from '../../access/index.js';
import { Outlet } from '../../api/index.js';
import {
  CLOSE_CODES,
  DecklogError,
  EXECUTION_PROTOCOL,
  GRANTEES,
  MAX_REPORT_EVENTS,
  MAX_VALUE_BYTES,
  requireExecutionId,
  withheldIfLarge,
  type Actor,
  type ExecutionEvent,
  type StreamControl,
} from '../../contracts/index.js';
import { Logger } from '../../event-sourcing/index.js';
import { OutgoingMask } from '../../withholding/index.js';
import { linksOf } from '../projections/details.js';
import { Executions, type ExecutionChange } from '../projections/executions.js';

export const MAX_CHANNEL_EXECUTIONS = 100;
export const MAX_CHANNELS_PER_ACTOR = 64;
export const HEARTBEAT_SECONDS = 20;
/** How many executions a socket that follows all of them may be behind on. */
const MAX_BEHIND_EXECUTIONS = 512;
/** The rest of a frame is kept for the fields around an input or output. */
const MAX_FRAMED_VALUE_BYTES = MAX_VALUE_BYTES - 20 * 1024;

/** For each execution that `/events?…` names, the sequence to go on after. Empty asks for all that happens from now. */
function cursorsOf(url = ''): Map<string, number> {
  const query = new URL(url, 'http://decklog.invalid').searchParams;
  const unknown = [...query.keys()].find((name) => name !== 'execution' && name !== 'after');
  if (unknown !== undefined) throw invalid(`${unknown} is not a parameter of /events.`);
  const ids = query.getAll('execution').map(requireExecutionId);
  const afters = query.getAll('after');
  if (ids.length > MAX_CHANNEL_EXECUTIONS)
    throw invalid(`A socket follows at most ${MAX_CHANNEL_EXECUTIONS} executions.`);
  if (!afters.every((after) => /^\d{1,15}$/.test(after))) throw invalid('after must be a whole number.');
  if (afters.length > 1 && afters.length !== ids.length)
    throw invalid('after must be given once, or once for each execution.');
  return new Map(ids.map((id, index) => [id, Number(afters[index] ?? afters[0] ?? 0)]));
}

function invalid(message: string): DecklogError {
  return new DecklogError('invalid_input', message, 'Use /events?execution=ID&after=SEQUENCE.');
}

/** The open sockets of `/events`, and who may open another. */
@WebSocketGateway<GatewayRules>({ path: '/events', gate: () => EventsGateway })
export class EventsGateway implements UpgradeGate, OnGatewayConnection<WebSocket>, OnModuleDestroy {
  private readonly channels = new Set<Channel>();

  constructor(
    private readonly authenticator: Authenticator,
    private readonly loopback: OpenLoopback,
    private readonly executions: Executions,
    private readonly mask: OutgoingMask,
    private readonly log: Logger,
  ) {}

  get count(): number {
    return this.channels.size;
  }

  async admit(request: IncomingMessage): Promise<Identity> {
    const identity =
      (await this.loopback.admit(request)) ??
      (await this.authenticator.authenticate(request, GRANTEES, { name: 'WS /events' }));
    cursorsOf(request.url);
    this.executions.status.requireCaughtUp();
    const own = [...this.channels].filter(({ viewer }) => viewer.id === identity.id);
    if (own.length < MAX_CHANNELS_PER_ACTOR) return identity;
    const remedy = 'Close one, or follow several executions on one socket.';
    throw new DecklogError(
      'unavailable',
      `You have ${MAX_CHANNELS_PER_ACTOR} sockets open at /events.`,
      remedy,
    );
  }

  handleConnection(socket: WebSocket, { identity, url, socket: connection }: AuthenticatedUpgrade): void {
    const channel = new Channel(
      socket,
      identity,
      cursorsOf(url),
      this.executions,
      new Outlet(socket, connection, this.mask),
      (err) => this.log.error({ err }, 'A socket of /events failed'),
    );
    this.channels.add(channel);
    socket.once('close', () => this.channels.delete(channel));
    keepWatch(socket, identity, this.authenticator);
  }

  onModuleDestroy(): void {
    for (const channel of this.channels) channel.close('The server is stopping.');
  }
}

/**
 * One socket of `/events`. It holds a cursor for each execution and never a queue of events: it reads a page,
 * waits until the reader has taken it, and reads on. So a slow reader costs one page, and misses nothing.
 */
class Channel {
  private readonly followsAll: boolean;
  private readonly behind: Set<string>;
  private readonly heartbeat: NodeJS.Timeout;
  private dropped = 0;
  private isPumping = false;

  constructor(
    private readonly socket: WebSocket,
    readonly viewer: Actor,
    private readonly cursors: Map<string, number>,
    private readonly executions: Executions,
    private readonly outlet: Outlet,
    private readonly onFault: (error: unknown) => void,
  ) {
    this.followsAll = cursors.size === 0;
    this.behind = new Set(cursors.keys());
    this.heartbeat = setInterval(() => {
      if (!this.isPumping)
        void this.send({ type: 'stream.heartbeat', data: { at: new Date().toISOString() } });
    }, HEARTBEAT_SECONDS * 1000);
    const subscription = executions.changes.subscribe((change) => this.notice(change));
    socket.once('close', () => {
      subscription.unsubscribe();
      clearInterval(this.heartbeat);
    });
    void this.send(this.ready());
    void this.pump();
  }

  close(reason: string): void {
    void this.send({ type: 'stream.closing', data: { reason } });
    this.socket.close(CLOSE_CODES.serverStopping);
  }

  private ready(): StreamControl {
    const waiting = [...this.cursors].map(([id, after]) => Math.max(0, this.lastSequenceOf(id) - after));
    return {
      type: 'stream.ready',
      data: {
        protocol_version: EXECUTION_PROTOCOL,
        ...(this.followsAll
          ? { scope: 'all' }
          : { scope: 'executions', executions: [...this.cursors.keys()] }),
        replayed: waiting.reduce((sum, count) => sum + count, 0),
        truncated: false,
        heartbeat_seconds: HEARTBEAT_SECONDS,
      },
    };
  }

  private notice({ id, after, lastSequence }: ExecutionChange): void {
    if (!this.cursors.has(id)) {
      if (!this.followsAll || this.lastSequenceOf(id) === 0) return;
      if (this.cursors.size >= MAX_BEHIND_EXECUTIONS) {
        this.dropped += lastSequence - after;
        return;
      }
      this.cursors.set(id, after);
    }
    this.behind.add(id);
    if (!this.isPumping) void this.pump();
  }

  private async pump(): Promise<void> {
    this.isPumping = true;
    try {
      // A set gives what is added while it is walked, so executions take turns, a page each.
      for (const id of this.behind) {
        await nextTurn();
        if (this.socket.readyState !== this.socket.OPEN) break;
        this.behind.delete(id);
        await this.sendPage(id);
      }
    } catch (error) {
      this.onFault(error);
      this.socket.close(CLOSE_CODES.fault);
    }
    this.isPumping = false;
  }

  private async sendPage(id: string): Promise<void> {
    const after = this.cursors.get(id) ?? 0;
    const events =
      this.lastSequenceOf(id) > after ? this.executions.history.read(id, after, MAX_REPORT_EVENTS) : [];
    if (events.length > 0) {
      this.cursors.set(id, after + events.length);
      this.behind.add(id);
    } else if (this.followsAll) this.cursors.delete(id);

    const { dropped } = this;
    this.dropped = 0;
    if (dropped > 0) await this.send({ type: 'stream.lagged', data: { dropped } });
    for (const event of events) await this.sendJson(fitted(event));
  }

  /** Zero for one that the viewer may not see, just as for one that does not exist yet. */
  private lastSequenceOf(id: string): number {
    return this.executions.findFor(this.viewer, id)?.lastSequence ?? 0;
  }

  private send(frame: StreamControl): Promise<void> {
    return this.sendJson(JSON.stringify(frame));
  }

  private sendJson(frame: string): Promise<void> {
    if (this.socket.readyState !== this.socket.OPEN) return Promise.resolve();
    this.heartbeat.refresh();
    return this.outlet.sendText(frame);
  }
}

function fitted(json: string): string {
  if (Buffer.byteLength(json) <= MAX_FRAMED_VALUE_BYTES) return json;
  const event = JSON.parse(json) as ExecutionEvent;
  const fit = (value: unknown): unknown =>
    withheldIfLarge(value, { self: linksOf(event.execution_id).self }, MAX_FRAMED_VALUE_BYTES);
  if (event.type === 'execution.created') event.data.input = fit(event.data.input);
  if (event.type === 'execution.completed') event.data.output = fit(event.data.output);
  return JSON.stringify(event);
}
