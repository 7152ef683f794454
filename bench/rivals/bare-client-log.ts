import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { binaryEvent, EventStoreDBClient, jsonEvent, type EventData } from '@eventstore/db-client';
import { eventsBetween } from '../../libs/event-log/copying.js';
import { BEFORE_FIRST_EVENT, SqliteEventLog } from '../../libs/event-log/index.js';
import type { WrittenLog } from './rival-log.js';

/** The floor on EventStoreDB: its own client, with no server in front and nothing reading what it writes. */
export function bareClientLog(url: string): WrittenLog & AsyncDisposable {
  const client = EventStoreDBClient.connectionString(url);
  return {
    async createStream() {
      const stream = `orders-${randomUUID()}`;
      let expectedRevision: bigint | 'no_stream' = 'no_stream';
      return {
        async append(lines) {
          const events = lines.map((message) => jsonEvent({ type: 'noted', data: { message } }));
          expectedRevision = (await client.appendToStream(stream, events, { expectedRevision }))
            .nextExpectedRevision;
        },
      };
    },
    [Symbol.asyncDispose]: () => client.dispose(),
  };
}

/** Half of the store's limit. */
const APPEND_BYTES = 500_000;

/** Copies an embedded log in its order. An append is to one stream, so only neighbours can share one. */
export async function copyWithBareClient(file: string, url: string): Promise<void> {
  const [log, client, prefix] = [
    new SqliteEventLog(file),
    EventStoreDBClient.connectionString(url),
    randomUUID(),
  ];
  const end = await log.head();
  assert(end > BEFORE_FIRST_EVENT, `${file} is empty.`);
  const events: EventData[] = [];
  let [stream, bytes] = ['', 0];
  const append = () => client.appendToStream(`${prefix}-${stream}`, events.splice(0));
  try {
    for await (const batch of eventsBetween(log, BEFORE_FIRST_EVENT, end))
      for (const event of batch) {
        const data = Buffer.from(JSON.stringify(event));
        if (events.length > 0 && (event.stream !== stream || bytes + data.length > APPEND_BYTES))
          await append();
        [stream, bytes] = [event.stream, (events.length > 0 ? bytes : 0) + data.length];
        events.push(binaryEvent({ type: 'noted', data }));
      }
    await append();
  } finally {
    await Promise.all([log.close(), client.dispose()]);
  }
}
