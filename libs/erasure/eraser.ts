import { existsSync } from 'node:fs';
import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { merge, of } from 'rxjs';
import type { Remains } from '../contracts/link/host-calls.js';
import { byId } from '../conversations/index.js';
import { emptyJournal, EventLog, SqliteEventLog } from '../event-log/index.js';
import {
  ALL_ERASURES,
  CommandBus,
  Erasures,
  Logger,
  Process,
  Projector,
  ReadModelRepair,
  systemMetadata,
  type HeldErasure,
  type Work,
} from '../event-sourcing/index.js';
import { Hosts, type Hold } from '../hosts/index.js';
import { Searcher } from '../search/index.js';
import { ThisServer } from '../servers/index.js';
import { DataFolder, Settings } from '../settings/index.js';
import { Certifier, LOG_PART } from './certifier.js';

/** A try may read the whole log. */
const TRY_AGAIN_MS = 10_000;

/** Does this server's share of each erasure. Every step can be repeated, so after a crash it simply goes on. */
@Injectable()
export class Eraser extends Process implements OnApplicationBootstrap {
  private readonly failures = new Map<string, { problem: string; at: number }>();

  constructor(
    private readonly bus: CommandBus,
    private readonly erasures: Erasures,
    private readonly certifier: Certifier,
    private readonly eventLog: EventLog,
    private readonly projector: Projector,
    private readonly repair: ReadModelRepair,
    private readonly searcher: Searcher,
    private readonly hosts: Hosts,
    private readonly server: ThisServer,
    private readonly settings: Settings,
    log: Logger,
  ) {
    super(log);
  }

  onApplicationBootstrap(): void {
    merge(this.erasures.changes, this.hosts.changes, of(null)).subscribe(() => void this.wake(ALL_ERASURES));
  }

  /** Why this server's last try at a part failed. */
  problemOf(part: string): string | undefined {
    return this.failures.get(part)?.problem;
  }

  protected override workOf(): Work[] {
    const { all } = this.erasures;
    if (all.length === 0) return [];
    const owedBy = (part: string): HeldErasure[] => this.erasures.owedBy(part);
    const work = all
      .filter(({ certificate }) => !certificate)
      .map((erasure) => this.part(erasure.id, [], () => this.certifier.certify(erasure, this.stopped)));
    const [inLog, here] = [owedBy(LOG_PART), owedBy(this.server.id)];
    if (inLog.length > 0 && this.settings.allowErasure)
      work.push(this.part(LOG_PART, inLog, () => this.eventLog.erase(streamsOf(inLog))));
    if (here.length > 0 || this.erasures.holdsErased())
      work.push(this.part(this.server.id, here, () => this.eraseOwnFiles(streamsOf(here))));
    for (const host of this.hosts.known.keys()) {
      const [hold, owed] = [this.hosts.held(host), owedBy(host)];
      if (hold && owed.length > 0) work.push(this.part(host, owed, () => this.eraseOn(hold, owed)));
    }
    return work;
  }

  private part(part: string, erasures: HeldErasure[], erase: () => Promise<void>): Work {
    const run = async (): Promise<void> => {
      try {
        await erase();
        for (const { id: erasure } of erasures)
          await this.bus.execute(this.erasures, ALL_ERASURES, systemMetadata('reactor'), (all) =>
            byId(byId(all, erasure).parts, part).state === 'erased'
              ? []
              : [{ type: 'part-erased' as const, erasure, part }],
          );
        this.failures.delete(part);
      } catch (error) {
        this.failures.set(part, { problem: (error as Error).message, at: Date.now() });
        throw error;
      }
    };
    return { key: part, dueAt: (this.failures.get(part)?.at ?? 0) + TRY_AGAIN_MS, run };
  }

  private async eraseOwnFiles(streams: string[]): Promise<void> {
    await this.repair.renew();
    await this.searcher.dropIndex();
    await emptyJournal(this.projector.database);
    const { log: file } = new DataFolder(this.settings.data);
    if (this.settings.eventStoreUrl === undefined || !existsSync(file)) return;
    // "decklog migrate" has left the embedded log behind.
    const unused = new SqliteEventLog(file);
    await unused.erase(streams).finally(() => unused.close());
  }

  private async eraseOn({ id, calls }: Hold, erasures: HeldErasure[]): Promise<void> {
    for (const { parts } of erasures) await calls.erase(byId(parts, id).remains as Remains);
  }
}

function streamsOf(erasures: HeldErasure[]): string[] {
  return erasures.flatMap(({ streams }) => streams);
}
