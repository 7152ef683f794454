import { randomUUID } from 'node:crypto';
import { EventStoreDBClient, jsonEvent } from '@eventstore/db-client';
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
