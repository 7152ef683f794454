import { Readable } from 'node:stream';
import { Injectable } from '@nestjs/common';
import type { FastifyInstance } from 'fastify';
import { filter, map, startWith, type Observable } from 'rxjs';
import type { EarlierDeltas } from '../api/index.js';
import { textOf, withText, type ChatRecord, type ServerFrame } from '../contracts/index.js';
import { EventLog } from '../event-log/index.js';
import { BlobStore, Projection, States, type ProjectedStep } from '../event-sourcing/index.js';
import { Mask, maskBytes } from './domain/mask.js';
import {
  ALL_WITHHOLDINGS,
  withholdingStreams,
  type HeldWithholding,
  type WithholdingEvent,
} from './domain/withholdings.js';

/** The secrets that are withheld now. Other projections keep the text as it was stored, and are masked when read. */
@Projection({ name: 'withheld-secrets', version: 1 })
export class WithheldSecrets extends States<HeldWithholding[], WithholdingEvent> {
  readonly decider = withholdingStreams;
  private madeMask?: Mask;

  /** Should the stream be stopped, what it had withheld stays so. */
  get inForce(): HeldWithholding[] {
    return this.lastReadable(ALL_WITHHOLDINGS)?.state ?? [];
  }

  get mask(): Mask {
    return (this.madeMask ??= new Mask(this.inForce.map(({ secret }) => secret)));
  }

  /** How often the list has changed, from the first time that it has. */
  versions(): Observable<number> {
    return this.changes.pipe(
      startWith(this.lastReadable(ALL_WITHHOLDINGS)),
      filter((folded) => folded !== undefined),
      map(({ head }) => head.revision + 1),
    );
  }

  protected override remember(step: ProjectedStep<HeldWithholding[], WithholdingEvent>): void {
    super.remember(step);
    this.madeMask = undefined;
  }
}

const FRAGMENT_FIELD = '"lastFragment":';
/** Raw streams, exports and CSV. Masking their bytes again would also hit keys, headings and what is signed. */
const MASKED_AS_WRITTEN = /^(application\/x-ndjson|text\/csv)/;

/**
 * The last step of every answer under `/api/v1` and every frame to a client, so that no route can forget it.
 * Code that cuts text short, or sends it some other way, masks it itself with `WithheldSecrets.mask`.
 */
@Injectable()
export class OutgoingMask {
  constructor(private readonly withheld: WithheldSecrets) {}

  get mask(): Mask {
    return this.withheld.mask;
  }

  coverAnswers(fastify: FastifyInstance): void {
    fastify.addHook('onSend', ({ routeOptions }, reply, payload: unknown, done) => {
      const { mask } = this;
      if (mask.isEmpty || !routeOptions.url?.startsWith('/api/v1/')) return done(null, payload);
      const type = String(reply.getHeader('content-type'));
      if (MASKED_AS_WRITTEN.test(type)) return done(null, payload);
      if (typeof payload === 'string')
        return done(null, type.startsWith('application/json') ? this.json(payload) : mask.text(payload));
      const chunks = Buffer.isBuffer(payload) ? [payload] : payload instanceof Readable && payload;
      done(null, chunks ? Readable.from(maskBytes(mask, chunks), { objectMode: false }) : payload);
    });
  }

  json(json: string, earlier: EarlierDeltas = () => []): string {
    const { mask } = this;
    if (mask.isEmpty || !(mask.isInJson(json) || json.includes(FRAGMENT_FIELD))) return json;
    return JSON.stringify(
      mask.value(this.withMessagesMasked(JSON.parse(json) as ServerFrame | ChatRecord, earlier)),
    );
  }

  /** Goes by the outermost shape alone, which no caller chooses. */
  private withMessagesMasked(sent: ServerFrame | ChatRecord, earlier: EarlierDeltas): unknown {
    if ('kind' in sent) return this.record(sent, earlier);
    if (sent.event === 'record') return { ...sent, data: this.record(sent.data, earlier) };
    if (sent.event !== 'reply') return sent;
    return {
      ...sent,
      data: { ...sent.data, records: sent.data.records.map((one) => this.record(one, earlier)) },
    };
  }

  private record(record: ChatRecord, earlier: EarlierDeltas): ChatRecord {
    if (record.kind !== 'event') return record.kind === 'page' ? this.mask.messages(record) : record;
    if (record.updateMode !== 'append') return this.mask.messages(record);
    const content = record.content.map((block) =>
      withText(block, this.mask.delta(textOf(block), earlier(record))),
    );
    return { ...record, content };
  }
}

/** For content that is encoded before it is sent. */
@Injectable()
export class MaskedBlobs extends BlobStore {
  constructor(
    log: EventLog,
    private readonly withheld: WithheldSecrets,
  ) {
    super(log);
  }

  override read(blob: string): AsyncGenerator<Buffer> {
    return maskBytes(this.withheld.mask, super.read(blob));
  }
}
