import { Body, Controller, Get, Post } from '@nestjs/common';
import { ApiExcludeController } from '@nestjs/swagger';
import { DecklogError } from '../../../../libs/contracts/index.js';
import { answerCall } from '../../../../libs/contracts/link/call-table.js';
import { HOST_CALLS } from '../../../../libs/contracts/link/host-calls.js';
import { requireValid } from '../../../../libs/contracts/validation.js';
import { Route } from '../../http/route.js';
import { ReadModels } from '../../storage/read-models.js';
import { Hosts } from '../hosts.js';
import { PEER_PATH, Relayed } from './peer-calls.js';
import { Servers } from './servers.js';

/** For the other servers alone. They sign their requests, and have no token. */
@ApiExcludeController()
@Controller(PEER_PATH)
export class PeerController {
  constructor(
    private readonly servers: Servers,
    private readonly hosts: Hosts,
    private readonly readModels: ReadModels,
  ) {}

  @Get()
  @Route('public', 'Say which process this is')
  identity(): { incarnation: string } {
    return { incarnation: this.servers.self.incarnation };
  }

  @Post()
  @Route('public', 'Ask a host on behalf of another server')
  async ask(@Body() body: unknown): Promise<{ answer: unknown }> {
    const { call, signature } = requireValid(Relayed, body, 'body');
    await this.readModels.runner.reachHead();
    const isCurrent = call.to === this.servers.self.incarnation && Date.parse(call.notAfter) > Date.now();
    if (!isCurrent || !this.servers.isSignedBy(call.from, call, signature)) {
      // Not `unauthenticated`, which the other server's client would take to mean its own token.
      throw new DecklogError(
        'unavailable',
        'The request is not a current one from another server.',
        "Check DECKLOG_PEER_URL on each server, and the servers' clocks.",
      );
    }
    return {
      answer: await answerCall(HOST_CALLS, this.hosts.requireHeld(call.host).calls, call.method, call.args),
    };
  }
}
