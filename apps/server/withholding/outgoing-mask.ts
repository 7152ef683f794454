import { Readable } from 'node:stream';
import { Injectable } from '@nestjs/common';
import type { FastifyInstance } from 'fastify';
import { maskBytes, type Mask } from '../../../libs/audit/index.js';
import { textOf, withText, type ChatRecord, type ServerFrame } from '../../../libs/contracts/index.js';
import { ReadModels } from '../storage/read-models.js';
import { earlierDeltas } from './earlier-deltas.js';

const FRAGMENT_FIELD = '"lastFragment":';
/** Raw streams, exports and CSV. Masking their bytes again would also hit keys, headings and what is signed. */
const MASKED_AS_WRITTEN = /^(application\/x-ndjson|text\/csv)/;

/**
 * The last step of every answer under `/api/v1` and every frame to a client, so that no route can forget it.
 * Code that cuts text short, or sends it some other way, masks it itself with `readModels.withheld.mask`.
 */
@Injectable()
export class OutgoingMask {
  constructor(private readonly readModels: ReadModels) {}

  get mask(): Mask {
    return this.readModels.withheld.mask;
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

  json(json: string): string {
    const { mask } = this;
    if (mask.isEmpty || !(mask.isInJson(json) || json.includes(FRAGMENT_FIELD))) return json;
    return JSON.stringify(mask.value(this.withMessagesMasked(JSON.parse(json) as ServerFrame | ChatRecord)));
  }

  /** Goes by the outermost shape alone, which no caller chooses. */
  private withMessagesMasked(sent: ServerFrame | ChatRecord): unknown {
    if ('kind' in sent) return this.record(sent);
    if (sent.event === 'record') return { ...sent, data: this.record(sent.data) };
    if (sent.event !== 'reply') return sent;
    return { ...sent, data: { ...sent.data, records: sent.data.records.map((one) => this.record(one)) } };
  }

  private record(record: ChatRecord): ChatRecord {
    if (record.kind !== 'event') return record.kind === 'page' ? this.mask.messages(record) : record;
    if (record.updateMode !== 'append') return this.mask.messages(record);
    const content = record.content.map((block) =>
      withText(block, this.mask.delta(textOf(block), earlierDeltas(this.readModels.conversations, record))),
    );
    return { ...record, content };
  }
}
