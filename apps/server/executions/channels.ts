import type { IncomingMessage } from 'node:http';
import { Inject, Injectable, type OnModuleDestroy } from '@nestjs/common';
import type { Logger } from 'pino';
import type { WebSocket } from 'ws';
import { DecklogError } from '../../../libs/contracts/index.js';
import { Authenticator, type Identity } from '../access/authenticator.js';
import { OpenLoopback } from '../access/open-loopback.js';
import { GRANTEES } from '../http/route.js';
import type { AuthenticatedUpgrade, UpgradeGate } from '../sockets/authenticating-ws-adapter.js';
import { Outlet } from '../sockets/outlet.js';
import { LOGGER } from '../startup/resources.js';
import { ReadModels } from '../storage/read-models.js';
import { OutgoingMask } from '../withholding/outgoing-mask.js';
import { cursorsOf } from './channel-query.js';
import { Channel } from './channel.js';

export const MAX_CHANNELS_PER_ACTOR = 64;

/** The open sockets of `/events`, and who may open another. */
@Injectable()
export class Channels implements UpgradeGate, OnModuleDestroy {
  private readonly channels = new Set<Channel>();

  constructor(
    private readonly authenticator: Authenticator,
    private readonly loopback: OpenLoopback,
    private readonly readModels: ReadModels,
    private readonly mask: OutgoingMask,
    @Inject(LOGGER) private readonly log: Logger,
  ) {}

  get count(): number {
    return this.channels.size;
  }

  async admit(request: IncomingMessage): Promise<Identity> {
    const identity =
      (await this.loopback.admit(request)) ?? (await this.authenticator.authenticate(request, GRANTEES));
    cursorsOf(request.url);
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

  open(socket: WebSocket, { identity, url, socket: connection }: AuthenticatedUpgrade): void {
    const channel = new Channel(
      socket,
      identity,
      cursorsOf(url),
      this.readModels.executions,
      new Outlet(socket, connection, this.mask),
      (err) => this.log.error({ err }, 'A socket of /events failed'),
    );
    this.channels.add(channel);
    socket.once('close', () => this.channels.delete(channel));
  }

  onModuleDestroy(): void {
    for (const channel of this.channels) channel.close('The server is stopping.');
  }
}
