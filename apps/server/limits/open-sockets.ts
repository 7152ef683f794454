import type { Socket } from 'node:net';
import { Inject, Injectable } from '@nestjs/common';
import { DecklogError, type Actor } from '../../../libs/contracts/index.js';
import { SETTINGS } from '../startup/resources.js';
import { VARIABLES, type Settings } from '../startup/settings.js';

/** Counts the WebSockets of every path, from the moment that an upgrade is allowed. */
@Injectable()
export class OpenSockets {
  private readonly byActor = new Map<string, number>();
  private total = 0;

  constructor(@Inject(SETTINGS) private readonly settings: Settings) {}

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
