import { setTimeout as delay } from 'node:timers/promises';
import { Inject, Injectable } from '@nestjs/common';
import { DecklogError } from '../../../libs/contracts/index.js';
import { endOfTurn } from '../../../libs/event-log/index.js';
import { isUp, type KnownServer, type ServerRef } from '../../../libs/fleet/index.js';
import type { WatchedLog } from '../operations/watched-log.js';
import { EVENT_LOG, SERVER, SETTINGS } from '../startup/resources.js';
import type { Settings } from '../startup/settings.js';
import { ReadModels } from '../storage/read-models.js';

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
    private readonly readModels: ReadModels,
    @Inject(EVENT_LOG) private readonly eventLog: WatchedLog,
    @Inject(SERVER) private readonly self: ServerRef,
    @Inject(SETTINGS) private readonly settings: Settings,
  ) {
    readModels.servers.projection.changes.subscribe(({ before, state }) => {
      if (this.isSelf(state) && !this.isSelf(before)) this.newcomerUntil = performance.now() + NEWCOMER_MS;
    });
  }

  async catchUp(): Promise<void> {
    const { runner, servers } = this.readModels;
    const began = performance.now();
    if (began < this.aloneUntil) return runner.reach(this.eventLog.appended).then(endOfTurn);
    await runner.reachHead();
    if (this.settings.eventStoreUrl === undefined) return;

    if (!this.isSelf(servers.members.get(this.self.id)))
      throw new DecklogError(
        'unavailable',
        'The other servers take this one for dead.',
        'Try again shortly.',
      );
    const running = [...servers.members.values()].filter(({ standing }) => standing !== 'gone');
    if (began < this.newcomerUntil) await delay(this.newcomerUntil - performance.now());
    else if (running.length === 1) this.aloneUntil = began + ALONE_MS;
  }

  private isSelf(server: KnownServer | null | undefined): boolean {
    return isUp(server, this.self.incarnation);
  }
}
