import { setTimeout as delay } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { DecklogError } from '../contracts/index.js';
import { endOfTurn } from '../event-log/index.js';
import { Projector, WatchedLog } from '../event-sourcing/index.js';
import { Settings } from '../settings/index.js';
import { isUp, type KnownServer } from './server.js';
import { KnownServers, ThisServer } from './servers.js';

const ALONE_MS = 100;
/** Longer, since two machines' clocks do not run at quite the same rate. */
const NEWCOMER_MS = 110;

/**
 * Lets a request see every write that was acknowledged before it arrived. Asking EventStoreDB for its head takes
 * a round trip, so a server that found itself alone there counts on that for a moment, and looks only to its own
 * writes. In return, a server that joins answers nothing until such a moment has passed.
 */
@Injectable()
export class Freshness {
  private aloneUntil = -Infinity;
  private newcomerUntil = -Infinity;

  constructor(
    private readonly projector: Projector,
    private readonly servers: KnownServers,
    private readonly eventLog: WatchedLog,
    private readonly self: ThisServer,
    private readonly settings: Settings,
  ) {
    servers.changes.subscribe(({ before, state }) => {
      if (this.isSelf(state) && !this.isSelf(before)) this.newcomerUntil = performance.now() + NEWCOMER_MS;
    });
  }

  async catchUp(): Promise<void> {
    const { projector, servers } = this;
    const began = performance.now();
    if (began < this.aloneUntil) return projector.reach(this.eventLog.appended).then(endOfTurn);
    await projector.reachHead();
    if (this.settings.eventStoreUrl === undefined) return;

    if (!this.isSelf(servers.all.get(this.self.id)))
      throw new DecklogError(
        'unavailable',
        'The other servers take this one for dead.',
        'Try again shortly.',
      );
    const running = [...servers.all.values()].filter(({ standing }) => standing !== 'gone');
    if (began < this.newcomerUntil) await delay(this.newcomerUntil - performance.now());
    else if (running.length === 1) this.aloneUntil = began + ALONE_MS;
  }

  private isSelf(server: KnownServer | null | undefined): boolean {
    return isUp(server, this.self.incarnation);
  }
}
