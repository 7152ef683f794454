import type { Socket } from 'node:net';
import { Injectable } from '@nestjs/common';
import { DecklogError, type Actor } from '../../contracts/index.js';
import { Settings, VARIABLES } from '../../settings/index.js';
import { StoredBytes } from '../projections/stored-bytes.js';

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
