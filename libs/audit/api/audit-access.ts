import { Injectable } from '@nestjs/common';
import { isISO8601, isRFC3339 } from 'class-validator';
import { LRUCache } from 'lru-cache';
import { Actors } from '../../access/index.js';
import type { Caller } from '../../api/index.js';
import { DecklogError, STREAM_NAME } from '../../contracts/index.js';
import { EventLog, NO_STREAM } from '../../event-log/index.js';
import { CommandBus } from '../../event-sourcing/index.js';
import { lastRevisionOf } from '../replay/replay-stream.js';
import { AuditTrail } from '../trail/audit-trail.js';

/** Else each page, and each move of the slider, would bury the log in reads of itself. */
const SAME_READ_MS = 10 * 60_000;

/** Finds the stream that an admin means, and logs what they read without a grant. */
@Injectable()
export class AuditAccess {
  private readonly recentReads = new LRUCache<string, true>({ max: 1000, ttl: SAME_READ_MS });

  constructor(
    private readonly eventLog: EventLog,
    private readonly trail: AuditTrail,
    private readonly commands: CommandBus,
    private readonly actors: Actors,
  ) {}

  async exists(stream: string): Promise<boolean> {
    return STREAM_NAME.test(stream) && (await lastRevisionOf(this.eventLog, stream)) > NO_STREAM;
  }

  /** Takes a stream's name or a conversation's id, or a unique start of either. */
  async resolve(name: string): Promise<string> {
    if (await this.exists(name)) return name;
    const starts = name === '' ? [] : [name, `conversation-${name}`];
    const [match, ...others] = starts.flatMap((start) => this.trail.entries.streamsStartingWith(start));
    if (!match) throw noSuchStream();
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
    await this.commands.execute(this.actors, id, metadata, () => [{ type: 'audit-read' as const, stream }]);
    this.recentReads.set(key, true);
  }

  async recordRawRead({ id, metadata }: Caller, stream: string, after: number): Promise<void> {
    await this.commands.execute(this.actors, id, metadata, () => [
      { type: 'raw-stream-read' as const, stream, after },
    ]);
  }
}

export function noSuchStream(): DecklogError {
  return new DecklogError(
    'not_found',
    'There is no such stream.',
    'Streams are named by kind and id, as in conversation-ID.',
  );
}

/** A time without its zone is refused: the server's need not be the caller's. */
export function requireTime(name: string, text: string): Date {
  const time = new Date(text);
  if (isRFC3339(text) && isISO8601(text, { strict: true }) && !Number.isNaN(time.getTime())) return time;
  throw new DecklogError(
    'invalid_input',
    `${name} must be a time with its zone, such as 2026-03-17T09:30:00Z.`,
  );
}
