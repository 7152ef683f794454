import type { IncomingMessage } from 'node:http';
import { Inject, Injectable } from '@nestjs/common';
import { DecklogError } from '../../../libs/contracts/index.js';
import { SETTINGS } from '../startup/resources.js';
import type { Settings } from '../startup/settings.js';
import { Allowances } from './allowances.js';

/**
 * Counts the bad tokens and codes of each address. Behind a proxy everyone has the same one, so this must never
 * keep out a secret that is too long to guess: any stranger could then lock the whole team out.
 */
@Injectable()
export class FailedSignIns {
  private readonly allowances: Allowances;
  private readonly perMinute: number;

  constructor(@Inject(SETTINGS) { maxFailedSignInsPerMinute }: Settings) {
    this.perMinute = maxFailedSignInsPerMinute;
    this.allowances = new Allowances(this.perMinute / 60, this.perMinute);
  }

  /** What to answer an error with: itself, unless it is one failed sign-in too many. */
  answerTo(error: unknown, request: IncomingMessage): unknown {
    const isFailure = error instanceof DecklogError && error.code === 'unauthenticated';
    return isFailure && !this.allowances.spend(addressOf(request)) ? this.refusal() : error;
  }

  /** Refuses just as a wrong guess is refused, so that a right one cannot be told from it. */
  requireNotGuessing(request: IncomingMessage): void {
    if (this.allowances.isSpent(addressOf(request))) throw this.refusal();
  }

  private refusal(): DecklogError {
    return new DecklogError(
      'rate_limited',
      `This address is over its limit of ${this.perMinute} failed sign-ins a minute.`,
      'Check your token or link, and wait a minute.',
    );
  }
}

function addressOf({ socket }: IncomingMessage): string {
  return socket.remoteAddress ?? '';
}
