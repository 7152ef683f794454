import { Injectable } from '@nestjs/common';
import { Origins } from '../api/index.js';
import { DecklogError } from '../contracts/index.js';
import { Logger, Process, Projector } from '../event-sourcing/index.js';
import { Settings } from '../settings/index.js';
import { answerDoubt, doubt, presumeGone, type KnownServer } from './server.js';
import { answersAt, Servers } from './servers.js';

const ROUND_MS = 1000;
/** Rounds are counted only while the log answers, so that its outage condemns nobody. */
const ROUNDS_TO_ANSWER = 8;
/** A server that answers in the log but not at its address would otherwise fill the log with doubts. */
const FRUITLESS_DOUBT_PAUSE_MS = 60_000;

/**
 * Notices a server that has died. One that cannot be reached is doubted in the log, and is presumed gone if it
 * does not answer there. So healthy servers write nothing, and a cut between two of them costs neither its work.
 */
@Injectable()
export class PeerWatch extends Process {
  private readonly doubts = new Map<string, { since: string; rounds: number }>();
  /** By incarnation, for those that have not been reached since. */
  private readonly doubtedAt = new Map<string, number>();

  constructor(
    private readonly servers: Servers,
    private readonly origins: Origins,
    private readonly projector: Projector,
    private readonly settings: Settings,
    log: Logger,
  ) {
    super(log);
  }

  /** Two processes under one id would take each other's hosts and connections. */
  async requireOwnId(): Promise<void> {
    const earlier = this.servers.known.get(this.servers.self.id);
    if (this.settings.eventStoreUrl === undefined || !earlier?.url || earlier.standing === 'gone') return;
    if (await answersAt(earlier.url, earlier.incarnation))
      throw new DecklogError(
        'conflict',
        `This data folder is a copy of that of the server at ${earlier.url}, which runs on the same log.`,
        'Give each server a data folder of its own.',
      );
  }

  async start(): Promise<void> {
    if (this.settings.eventStoreUrl !== undefined) {
      this.origins.onceListening(
        () =>
          void this.repeat(ROUND_MS, () =>
            Promise.all([this.showLife(), ...this.others().map(([id, seen]) => this.check(id, seen))]),
          ),
      );
      return;
    }
    // An embedded log has one server at a time. Any other that it names is from where it was copied.
    for (const [id, seen] of this.others())
      await this.servers.record(id, (server) => presumeGone(server, seen));
  }

  private async showLife(): Promise<void> {
    const url = this.origins.peerUrl();
    const { id, incarnation } = this.servers.self;
    const own = this.servers.known.get(id);
    if (own?.incarnation !== incarnation) {
      this.log.error(
        "Another process runs under this server's id. Give each a data folder of its own, not a copy",
      );
      this.stop();
      return;
    }
    if (own.url === null) await this.servers.record(id, () => [{ type: 'server-listening', url }]);
    if (own.standing !== 'up') await this.servers.record(id, (server) => answerDoubt(server, incarnation));
  }

  private async check(id: string, seen: KnownServer): Promise<void> {
    if (seen.standing === 'doubted') return this.awaitAnswer(id, seen);
    const { url, incarnation } = seen;
    if (url !== null && (await answersAt(url, incarnation))) {
      this.doubtedAt.delete(incarnation);
      return;
    }
    // One that is starting has no address yet, and is given as long to find one as to answer.
    if (url === null && !(await this.hasHadTime(id, seen))) return;
    if (
      this.stopped.aborted ||
      Date.now() - (this.doubtedAt.get(incarnation) ?? 0) < FRUITLESS_DOUBT_PAUSE_MS
    )
      return;
    this.log.warn(
      { server: id, url },
      'Another server cannot be reached. If it is up, check its DECKLOG_PEER_URL',
    );
    await this.servers.record(id, (server) => doubt(server, seen));
    this.doubtedAt.set(incarnation, Date.now());
  }

  private async awaitAnswer(id: string, seen: KnownServer): Promise<void> {
    if (await this.hasHadTime(id, seen)) await this.servers.record(id, (server) => presumeGone(server, seen));
  }

  private async hasHadTime(id: string, { since }: KnownServer): Promise<boolean> {
    await this.projector.reachHead();
    const earlier = this.doubts.get(id);
    const rounds = earlier?.since === since ? earlier.rounds + 1 : 0;
    this.doubts.set(id, { since, rounds });
    return rounds >= ROUNDS_TO_ANSWER;
  }

  private others(): [string, KnownServer][] {
    return [...this.servers.known].filter(
      ([id, { standing }]) => id !== this.servers.self.id && standing !== 'gone',
    );
  }
}
