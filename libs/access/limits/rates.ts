import type { IncomingMessage } from 'node:http';
import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { DecklogError, type Actor } from '../../contracts/index.js';
import { Settings, VARIABLES } from '../../settings/index.js';

/** Whoever is forgotten starts afresh, which is better than a table that strangers can grow without end. */
const REMEMBERED_KEYS = 10_000;

interface Balance {
  left: number;
  at: number;
}

/** A token bucket for each key. It has no timer and no promise, since every request passes one. */
export class Allowances {
  private readonly balances = new LRUCache<string, Balance>({ max: REMEMBERED_KEYS });

  constructor(
    readonly perSecond: number,
    private readonly burst: number,
  ) {}

  /** Takes one, and says whether there was one to take. */
  spend(key: string, now = performance.now()): boolean {
    const balance = this.balanceOf(key, now);
    if (balance.left < 1) return false;
    balance.left -= 1;
    return true;
  }

  isSpent(key: string, now = performance.now()): boolean {
    return this.balanceOf(key, now).left < 1;
  }

  private balanceOf(key: string, now: number): Balance {
    let balance = this.balances.get(key);
    if (!balance) this.balances.set(key, (balance = { left: this.burst, at: now }));
    balance.left = Math.min(this.burst, balance.left + ((now - balance.at) * this.perSecond) / 1000);
    balance.at = now;
    return balance;
  }
}

/** An actor that has been quiet may spend this many seconds' worth at once. */
const BURST_SECONDS = 10;

/** Counts each actor's requests, upgrades and frames together, over all its tokens. */
@Injectable()
export class RequestRates {
  private readonly people: Allowances;
  private readonly services: Allowances;

  constructor({ maxRequestsPerSecond, maxServiceRequestsPerSecond }: Settings) {
    this.people = new Allowances(maxRequestsPerSecond, maxRequestsPerSecond * BURST_SECONDS);
    this.services = new Allowances(maxServiceRequestsPerSecond, maxServiceRequestsPerSecond * BURST_SECONDS);
  }

  count({ id, role }: Actor): void {
    const isPerson = role === 'member' || role === 'guest';
    const allowances = isPerson ? this.people : this.services;
    if (allowances.spend(id)) return;
    const setting = VARIABLES[isPerson ? 'maxRequestsPerSecond' : 'maxServiceRequestsPerSecond'];
    throw new DecklogError(
      'rate_limited',
      `You are over your limit of ${allowances.perSecond} requests a second.`,
      `Slow down, or ask the operator to raise ${setting}.`,
    );
  }
}

/**
 * Counts the bad tokens and codes of each address. Behind a proxy everyone has the same one, so this must never
 * keep out a secret that is too long to guess: any stranger could then lock the whole team out.
 */
@Injectable()
export class FailedSignIns {
  private readonly allowances: Allowances;
  private readonly perMinute: number;

  constructor({ maxFailedSignInsPerMinute }: Settings) {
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
