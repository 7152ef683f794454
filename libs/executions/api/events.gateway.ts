import type { IncomingMessage } from 'node:http';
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
import { DecklogError, GRANTEES, requireExecutionId } from '../../contracts/index.js';
import { Logger } from '../../event-sourcing/index.js';
import { OutgoingMask } from '../../withholding/index.js';
import { Executions } from '../projections/executions.js';
import { Channel } from './channel.js';

export const MAX_CHANNEL_EXECUTIONS = 100;

/** For each execution that `/events?…` names, the sequence to go on after. Empty asks for all that happens from now. */
export function cursorsOf(url = ''): Map<string, number> {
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

export const MAX_CHANNELS_PER_ACTOR = 64;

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
      (await this.loopback.admit(request)) ?? (await this.authenticator.authenticate(request, GRANTEES));
    cursorsOf(request.url);
    this.executions.status.requireCaughtUp();
    if (
      [...this.channels].filter(({ viewer }) => viewer.id === identity.id).length >= MAX_CHANNELS_PER_ACTOR
    ) {
      const message = `You have ${MAX_CHANNELS_PER_ACTOR} sockets open at /events.`;
      throw new DecklogError(
        'unavailable',
        message,
        'Close one, or follow several executions on one socket.',
      );
    }
    return identity;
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
