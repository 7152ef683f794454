import { Inject, Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { lastRevisionOf } from '../../../libs/audit/index.js';
import { DecklogError, STREAM_NAME } from '../../../libs/contracts/index.js';
import { NO_STREAM, type EventLog } from '../../../libs/event-log/index.js';
import type { Caller } from '../access/access.guard.js';
import { Actors } from '../access/actors.js';
import { EVENT_LOG } from '../startup/resources.js';
import { ReadModels } from '../storage/read-models.js';

/** Else each page, and each move of the slider, would bury the log in reads of itself. */
const SAME_READ_MS = 10 * 60_000;

/** Finds the stream that an admin means, and logs what they read without a grant. */
@Injectable()
export class AuditAccess {
  private readonly recentReads = new LRUCache<string, true>({ max: 1000, ttl: SAME_READ_MS });

  constructor(
    @Inject(EVENT_LOG) private readonly eventLog: EventLog,
    private readonly readModels: ReadModels,
    private readonly actors: Actors,
  ) {}

  /** Takes a stream's name or a conversation's id, or a unique start of either. */
  async resolve(name: string): Promise<string> {
    if (STREAM_NAME.test(name) && (await lastRevisionOf(this.eventLog, name)) > NO_STREAM) return name;
    const starts = name === '' ? [] : [name, `conversation-${name}`];
    const [match, ...others] = starts.flatMap((start) =>
      this.readModels.audit.entries.streamsStartingWith(start),
    );
    if (!match)
      throw new DecklogError(
        'not_found',
        'There is no such stream.',
        'Streams are named by kind and id, as in conversation-ID.',
      );
    if (others.length === 0) return match;
    throw new DecklogError(
      'invalid_input',
      `That could be ${[match, ...others].join(', ')}.`,
      'Give more of the name.',
    );
  }

  /** The stream is that of a replay, or null for the audit log. */
  async recordRead({ id, metadata }: Caller, stream: string | null): Promise<void> {
    const key = JSON.stringify([id, stream]);
    if (this.recentReads.has(key)) return;
    await this.actors.recordAuditRead(stream, metadata);
    this.recentReads.set(key, true);
  }
}
