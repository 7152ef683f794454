import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { DecklogError, type Actor } from '../contracts/index.js';
import { Settings, VARIABLES } from '../settings/index.js';
import { StoredBytes } from './projections/stored-bytes.js';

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
    const isPerson = role === 'member' || role === 'guest' || role === 'auditor';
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

/** Counts the WebSockets of every path, from the moment that an upgrade is allowed. */
@Injectable()
export class OpenSockets {
  private readonly byActor = new Map<string, number>();
  private total = 0;
  /** Those of `/ws`, as its gateway counts them. */
  onWs = 0;

  constructor(private readonly settings: Settings) {}

  add({ id, role }: Actor, connection: Socket): void {
    const { maxSockets, maxSocketsPerActor } = this.settings;
    if ((this.byActor.get(id) ?? 0) >= maxSocketsPerActor)
      throw full(`You have ${maxSocketsPerActor} sockets open.`, VARIABLES.maxSocketsPerActor);
    // A crowd of watchers must not keep a host from its running agents.
    if (this.total >= maxSockets && role !== 'host')
      throw full(`The server has ${maxSockets} sockets open.`, VARIABLES.maxSockets);
    // It may have closed while its token was being checked.
    if (connection.destroyed) return;
    this.change(id, 1);
    connection.once('close', () => this.change(id, -1));
  }

  private change(actor: string, by: number): void {
    const count = (this.byActor.get(actor) ?? 0) + by;
    this.total += by;
    if (count === 0) this.byActor.delete(actor);
    else this.byActor.set(actor, count);
  }
}

function full(message: string, setting: string): DecklogError {
  return new DecklogError('busy', message, `Close one, or ask the operator to raise ${setting}.`);
}

const MIB = 1024 * 1024;

@Injectable()
export class StorageQuota {
  constructor(
    private readonly settings: Settings,
    private readonly storedBytes: StoredBytes,
  ) {}

  isUsedUp(actor: string): boolean {
    return this.storedBytes.of(actor) >= this.settings.maxStorageMibPerActor * MIB;
  }

  requireRoom(actor: string): void {
    if (!this.isUsedUp(actor)) return;
    throw new DecklogError(
      'refused',
      `You have stored the ${this.settings.maxStorageMibPerActor} MiB that one actor may.`,
      `Ask the operator to raise ${VARIABLES.maxStorageMibPerActor}.`,
    );
  }
}
