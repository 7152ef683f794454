import { Readable } from 'node:stream';
import { Type } from '@sinclair/typebox';
import { create as contentDisposition } from 'content-disposition';
import { LRUCache } from 'lru-cache';
import { firstValueFrom, fromEvent, merge, timer } from 'rxjs';
import { Actors } from '../../access/index.js';
import { Routes, type Caller, type Handlers } from '../../api/index.js';
import { DecklogError, STREAM_NAME, type AuditFilter } from '../../contracts/index.js';
import { isValid } from '../../contracts/validation.js';
import { BEFORE_FIRST_EVENT, EventLog, NO_STREAM } from '../../event-log/index.js';
import { CommandBus, cursorError, CursorHorizon } from '../../event-sourcing/index.js';
import { WithheldSecrets } from '../../withholding/index.js';
import { disclosedStream } from '../disclosed-stream.js';
import { exportStream, lineOf, publicKeyOf } from '../export/signed-export.js';
import { AuditTrail } from '../projections/audit-trail.js';
import { LandedCommits, type LandedCommit } from '../projections/landed-commits.js';
import { proveCommit } from '../provenance.js';
import { lastRevisionOf, replayStream, type ReplayPoint } from '../replay/replay-stream.js';
import { AuditPages } from './audit-pages.js';
import { SigningKey } from './signing-key.js';

const AnyTime = Type.String({ format: 'date-time' });

/** Else each page, and each move of the slider, would bury the log in reads of itself. */
const SAME_READ_MS = 10 * 60_000;

/** Admins and auditors read here what no grant gives them, so each read is logged first. */
@Routes()
export class AuditRoutes {
  private readonly recentReads = new LRUCache<string, true>({ max: 1000, ttl: SAME_READ_MS });
  constructor(
    private readonly eventLog: EventLog,
    private readonly bus: CommandBus,
    private readonly actors: Actors,
    private readonly pages: AuditPages,
    private readonly trail: AuditTrail,
    private readonly commits: LandedCommits,
    private readonly withheld: WithheldSecrets,
    private readonly horizon: CursorHorizon,

    private readonly signingKey: SigningKey,
  ) {}

  readonly handlers: Handlers = {
    'GET audit/log': async ({ caller, query: { cursor: given, limit = 50, ...filter } }) => {
      const cursor = given === undefined ? undefined : this.horizon.fromClient(given);
      const { items, nextCursor } = await this.pages.read(await this.admit(caller, filter), limit, cursor);
      return { items, nextCursor: nextCursor && this.horizon.forClients(Number(nextCursor)) };
    },
    'GET audit/feed': async ({ caller, query: { after, wait = 0, ...given }, reply }) => {
      const from = after === undefined ? BEFORE_FIRST_EVENT : this.horizon.fromClient(after);
      if (from > (await this.eventLog.head())) throw cursorError('cursor-future');
      const filter = await this.admit(caller, given, { isFollowing: true });
      if (wait > 0 && this.trail.lastPosition <= from)
        await firstValueFrom(merge(this.trail.changes, timer(wait * 1000), fromEvent(reply.raw, 'close')));
      return this.pages.feed(filter, from);
    },
    'GET audit/log.csv': async ({ caller, query, reply }) => {
      const rows = this.pages.csv(await this.admit(caller, query));
      reply.header('content-disposition', 'attachment; filename="decklog-audit.csv"');
      return Readable.from(rows, { objectMode: false });
    },
    'GET audit/replay/:stream': async ({ caller, stream: name, query }) => {
      const point = pointOf(query.at);
      const stream = await this.resolve(name);
      await this.recordRead(caller, stream);
      return replayStream({ log: this.eventLog, mask: this.withheld.mask, stream, point });
    },
    'GET audit/export/:stream': async ({ caller, stream: name, reply }) => {
      const stream = await this.resolve(name);
      const key = this.signingKey.load();
      await this.recordRawRead(caller, stream, NO_STREAM);
      reply.header('content-disposition', contentDisposition(`${stream}.ndjson`));
      return ndjson(exportStream(disclosedStream(this.eventLog, this.withheld.mask, stream), caller.id, key));
    },
    'GET audit/commits/:commit': async ({ caller, commit }) => {
      const landed = this.findCommit(commit);
      await this.recordRead(caller, landed.stream);
      const proof = await proveCommit(this.eventLog, landed);
      return { ...proof, cursor: this.horizon.forClients(landed.position + 1) };
    },
    'GET audit/key': () => ({ publicKey: publicKeyOf(this.signingKey.load()) }),
    'GET streams/:name': async ({ caller, name, query: { after = NO_STREAM } }) => {
      if (!(await this.exists(name))) throw noSuchStream();
      await this.recordRawRead(caller, name, after);
      return ndjson(disclosedStream(this.eventLog, this.withheld.mask, name, after + 1), lineOf);
    },
  };

  private async admit(
    caller: Caller,
    filter: AuditFilter,
    { isFollowing = false } = {},
  ): Promise<AuditFilter> {
    this.trail.status.requireCaughtUp();
    const since = filter.since && requireTime('since', filter.since).toISOString();
    const until = filter.until && requireTime('until', filter.until).toISOString();
    if (since && until && since > until)
      throw new DecklogError('invalid_input', 'since must not be after until.');
    const stream = filter.stream && (await this.resolve(filter.stream));
    await this.recordRead(caller, null, isFollowing);
    return { ...filter, stream, since, until };
  }

  private findCommit(start: string): LandedCommit {
    this.commits.status.requireCaughtUp();
    const [landed, other] = this.commits.startingWith(start);
    if (other)
      throw new DecklogError('invalid_input', `Several commits start with ${start}.`, 'Give more of the id.');
    if (landed) return landed;
    const hint =
      'A trailer proves nothing by itself. A commit that was amended, rebased or cherry-picked is another commit, and a landing is erased with its conversation.';
    throw new DecklogError('not_found', `The log has no landing of ${start}.`, hint);
  }

  private async exists(stream: string): Promise<boolean> {
    return STREAM_NAME.test(stream) && (await lastRevisionOf(this.eventLog, stream)) > NO_STREAM;
  }

  /** Takes a stream's name, or a conversation's or task's id, or a unique start of one. */
  private async resolve(name: string): Promise<string> {
    if (await this.exists(name)) return name;
    const { stopped } = this.trail.status.store;
    const erased = stopped.erased(name) ?? stopped.erased(`conversation-${name}`);
    if (erased) throw erased;
    const starts = name === '' ? [] : [name, `conversation-${name}`, `task-${name.toUpperCase()}`];
    const [match, ...others] = starts.flatMap((start) => this.trail.streamsStartingWith(start));
    if (!match) throw noSuchStream();
    if (others.length === 0) return match;
    const message = `That could be ${[match, ...others].join(', ')}.`;
    throw new DecklogError('invalid_input', message, 'Give more of the name.');
  }

  /** The stream is that of a replay, or null for the audit log. Following it is one read, however long it lasts. */
  private async recordRead(
    { id, metadata }: Caller,
    stream: string | null,
    isFollowing = false,
  ): Promise<void> {
    const key = JSON.stringify([id, stream, isFollowing]);
    if (this.recentReads.has(key, { updateAgeOnHas: isFollowing })) return;
    await this.bus.execute(this.actors, id, metadata, () => [{ type: 'audit-read' as const, stream }]);
    this.recentReads.set(key, true);
  }

  private async recordRawRead({ id, metadata }: Caller, stream: string, after: number): Promise<void> {
    await this.bus.execute(this.actors, id, metadata, () => [
      { type: 'raw-stream-read' as const, stream, after },
    ]);
  }
}

function noSuchStream(): DecklogError {
  const hint = 'Streams are named by kind and id, as in conversation-ID.';
  return new DecklogError('not_found', 'There is no such stream.', hint);
}

/** A time without its zone is refused: the server's need not be the caller's. */
function requireTime(name: string, text: string): Date {
  const time = new Date(text);
  if (isValid(AnyTime, text) && !Number.isNaN(time.getTime())) return time;
  throw new DecklogError(
    'invalid_input',
    `${name} must be a time with its zone, such as 2026-03-17T09:30:00Z.`,
  );
}

function pointOf(at: string | undefined): ReplayPoint {
  if (at === undefined) return {};
  if (/^\d+$/.test(at)) return { revision: Number(at) };
  return { time: requireTime('at, unless it is a revision,', at).getTime() };
}

function ndjson<Item>(items: AsyncIterable<Item>, lineOf = (item: Item): unknown => item): Readable {
  async function* lines(): AsyncGenerator<string> {
    for await (const item of items) yield `${JSON.stringify(lineOf(item))}\n`;
  }
  return Readable.from(lines(), { objectMode: false });
}
