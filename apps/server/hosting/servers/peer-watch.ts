import type { Server } from 'node:http';
import { setTimeout as delay } from 'node:timers/promises';
import { Inject, Injectable } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { Logger } from 'pino';
import { DecklogError } from '../../../../libs/contracts/index.js';
import { answerDoubt, doubt, presumeGone, type KnownServer } from '../../../../libs/fleet/index.js';
import { Origins } from '../../access/origins.js';
import { LOGGER, SETTINGS } from '../../startup/resources.js';
import type { Settings } from '../../startup/settings.js';
import { ReadModels } from '../../storage/read-models.js';
import { isOutage } from '../outlast-outage.js';
import { answersAt } from './peer-calls.js';
import { Servers } from './servers.js';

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
export class PeerWatch {
  private readonly stopped = new AbortController();
  private readonly doubts = new Map<string, { since: string; rounds: number }>();
  /** By incarnation, for those that have not been reached since. */
  private readonly doubtedAt = new Map<string, number>();

  constructor(
    private readonly servers: Servers,
    private readonly origins: Origins,
    private readonly http: HttpAdapterHost,
    private readonly readModels: ReadModels,
    @Inject(SETTINGS) private readonly settings: Settings,
    @Inject(LOGGER) private readonly log: Logger,
  ) {}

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
      (this.http.httpAdapter.getHttpServer() as Server).once('listening', () => void this.watch());
      return;
    }
    // An embedded log has one server at a time. Any other that it names is from where it was copied.
    for (const [id, seen] of this.others())
      await this.servers.record(id, (server) => presumeGone(server, seen));
  }

  stop(): void {
    this.stopped.abort();
  }

  private async watch(): Promise<void> {
    const { signal } = this.stopped;
    const url = this.origins.peerUrl();
    while (!signal.aborted) {
      await Promise.all([
        this.showLife(url),
        ...this.others().map(([id, seen]) => this.check(id, seen)),
      ]).catch((err: unknown) => {
        if (!isOutage(err) && !signal.aborted)
          this.log.error({ err }, 'The other servers could not be checked');
      });
      await delay(ROUND_MS, undefined, { ref: false });
    }
  }

  private async showLife(url: string): Promise<void> {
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
      this.stopped.signal.aborted ||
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
    await this.readModels.runner.reachHead();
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
