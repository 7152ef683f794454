import { randomUUID } from 'node:crypto';
import { EventStoreDBClient, jsonEvent } from '@eventstore/db-client';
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

const EVENTS_IN_APPEND = 100;

/** Copies an embedded log in its order. An append is to one stream, so only neighbours can share one. */
export async function copyWithBareClient(file: string, url: string): Promise<void> {
  const [log, client, prefix] = [
    new SqliteEventLog(file),
    EventStoreDBClient.connectionString(url),
    randomUUID(),
  ];
  for await (const batch of eventsBetween(log, BEFORE_FIRST_EVENT, await log.head()))
    while (batch.length > 0) {
      const [{ stream }] = batch;
      const end = batch.findIndex((event, at) => event.stream !== stream || at === EVENTS_IN_APPEND);
      const events = batch.splice(0, end < 0 ? batch.length : end);
      await client.appendToStream(
        `${prefix}-${stream}`,
        events.map((data) => jsonEvent({ type: 'noted', data: { ...data } })),
      );
    }
  await Promise.all([log.close(), client.dispose()]);
}
