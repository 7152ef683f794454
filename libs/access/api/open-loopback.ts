import type { IncomingMessage } from 'node:http';
import { BlockList } from 'node:net';
import { Injectable } from '@nestjs/common';
import { parseCookie } from 'cookie';
import { Origins } from '../../api/index.js';
import { DecklogError } from '../../contracts/index.js';
import { Freshness } from '../../servers/index.js';
import { Settings } from '../../settings/index.js';
import { SESSION_COOKIE, type Identity } from './authenticator.js';

/** As a service, it sees only what it reported. No actor's id has a colon, so it holds no grant. */
const LOOPBACK_CALLER: Identity = { id: 'decklog:loopback', role: 'service', token: null, via: 'bearer' };
const PROXY_HEADER = /^(forwarded|via|x-forwarded-.*|x-real-ip)$/;

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

@Injectable()
export class OpenLoopback {
  constructor(
    private readonly settings: Settings,
    private readonly origins: Origins,
    private readonly freshness: Freshness,
  ) {}

  /** Gives nothing for a caller that must, or means to, show a token. */
  async admit({ headers, socket }: IncomingMessage): Promise<Identity | undefined> {
    const hasToken =
      headers.authorization !== undefined || SESSION_COOKIE in parseCookie(headers.cookie ?? '');
    if (!this.settings.openLoopbackExecutions || hasToken) return undefined;
    if (!LOOPBACK.check(socket.remoteAddress ?? '', socket.remoteFamily === 'IPv6' ? 'ipv6' : 'ipv4'))
      return undefined;
    if (Object.keys(headers).some((name) => PROXY_HEADER.test(name)))
      throw new DecklogError(
        'unauthenticated',
        'A request through a proxy needs a token.',
        'Send "Authorization: Bearer TOKEN".',
      );
    this.origins.requireOwnOrigin(headers);
    this.origins.requireOwnHost(headers);
    await this.freshness.catchUp();
    return LOOPBACK_CALLER;
  }
}
