import { Injectable } from '@nestjs/common';
import { BLOB_PREFIX } from '../audit/index.js';
import { totalTokens } from '../contracts/token-count.js';
import { byId, checkoutRefOf, conversationStreams } from '../conversations/index.js';
import { EventLog } from '../event-log/index.js';
import {
  ALL_ERASURES,
  CommandBus,
  Erasures,
  Projector,
  streamName,
  systemMetadata,
  type ErasureEvent,
  type HeldErasure,
  type HeldPart,
} from '../event-sourcing/index.js';
import { Hosts } from '../hosts/index.js';
import { Servers } from '../servers/index.js';
import { Settings } from '../settings/index.js';
import { UsageTotals } from '../usage/index.js';
import { Extents, type Extent } from './extents.js';
import { survey, type Survey } from './survey.js';

export const LOG_PART = 'log';
/** So many names fit one append. */
const STREAMS_PER_EVENT = 4000;

/** Closes all that an erasure takes, measures it, and appends the certificate. */
@Injectable()
export class Certifier {
  constructor(
    private readonly bus: CommandBus,
    private readonly erasures: Erasures,
    private readonly extents: Extents,
    private readonly usage: UsageTotals,
    private readonly servers: Servers,
    private readonly hosts: Hosts,
    private readonly projector: Projector,
    private readonly eventLog: EventLog,
    private readonly settings: Settings,
  ) {}

  async certify(erasure: HeldErasure, signal: AbortSignal): Promise<void> {
    // A task may have begun another attempt just before it was closed.
    const extent = this.extents.of(erasure);
    await this.close(erasure, extent.streams);
    extent.streams = [
      ...new Set([...extent.streams, ...erasure.streams.filter((one) => !one.startsWith(BLOB_PREFIX))]),
    ];
    await this.projector.reachHead();
    const { heads, blobs, runs } = await survey(this.eventLog, extent, this.projector.stopped, signal);
    await this.close(erasure, blobs);

    const spending = this.usage.spentOn(extent.ids);
    const certificate = {
      streams: heads,
      blobs: blobs.length,
      costUsd: spending.reduce((sum, { costUsd }) => sum + costUsd, 0),
      tokens: spending.reduce((sum, spent) => sum + totalTokens(spent), 0),
    };
    const parts: HeldPart[] = [
      { id: LOG_PART, type: 'log', state: 'pending' },
      ...this.serverParts(),
      ...this.hostParts(extent, runs),
    ];
    await this.unlessCertified(erasure, {
      type: 'erasure-certified',
      erasure: erasure.id,
      certificate,
      spending,
      parts,
    });
  }

  /** Any other server that an embedded log names is from where the log was copied. */
  private serverParts(): HeldPart[] {
    const { known, self } = this.servers;
    return [...known]
      .filter(([id]) => id === self.id || this.settings.eventStoreUrl !== undefined)
      .map(([id, { standing }]) => ({ id, type: 'server', state: this.stateOf(id, standing !== 'gone') }));
  }

  private hostParts({ conversations, task }: Extent, runs: Survey['runs']): HeldPart[] {
    const checks = task?.attempts.flatMap(({ liveCheck }) => liveCheck ?? []) ?? [];
    return [...this.hosts.known.keys()].flatMap((id) => {
      const remains = {
        conversations: conversations
          .filter(({ binding }) => binding.scope.host === id)
          .map((one) => ({
            ...checkoutRefOf(one),
            worktree: one.isolation === 'worktree',
            runs: runs.get(streamName(conversationStreams, one.id)) ?? [],
          })),
        checks: checks.filter(({ host }) => host === id).map((check) => check.id),
      };
      if (remains.conversations.length + remains.checks.length === 0) return [];
      return { id, type: 'host', state: this.stateOf(id, this.hosts.isConnected(id)), remains };
    });
  }

  /** One that was written off is not waited for again, unless it has come back. */
  private stateOf(id: string, isPresent: boolean): HeldPart['state'] {
    const last = this.erasures.all.flatMap(({ parts }) => parts).findLast((part) => part.id === id);
    return last?.state === 'written-off' && !isPresent ? 'written-off' : 'pending';
  }

  private async close(erasure: HeldErasure, streams: string[]): Promise<void> {
    const open = streams.filter((stream) => !this.projector.stopped.erased(stream));
    while (open.length > 0)
      await this.unlessCertified(erasure, {
        type: 'streams-closed',
        erasure: erasure.id,
        streams: open.splice(0, STREAMS_PER_EVENT),
      });
  }

  /** Every server tries, and the first certificate stands. */
  private async unlessCertified({ id }: HeldErasure, event: ErasureEvent): Promise<void> {
    await this.bus.execute(this.erasures, ALL_ERASURES, systemMetadata('reactor'), (erasures) =>
      byId(erasures, id).certificate ? [] : [event],
    );
  }
}
