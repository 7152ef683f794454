import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { EventStoreLog, type EventStoreOptions } from '../../libs/event-log/eventstore/event-store-log.js';
import { Link } from '../../libs/event-log/eventstore/link.js';
import { appendTo, readStream } from '../../libs/event-log/eventstore/messages.js';
import { parseServerUrl } from '../../libs/event-log/eventstore/server-url.js';
import { serialisedAs } from '../../libs/event-log/serialised.js';
import { EventStoreDouble } from '../support/eventstore/double.js';

/** No call times out, however slow the machine, so attempts can be counted. */
const PATIENT = { connectMs: 60_000, answerMs: 60_000, attempts: 3, retryMs: 1 };
/** For tests of silence. An attempt that times out through load alone is simply made again. */
export const HASTY = { answerMs: 300, attempts: 200 };
/** For tests in which a member stops: gRPC takes a second or more to try its port again. */
export const PERSISTENT = { attempts: 1000, retryMs: 10 };

/** Starts doubles and logs that are stopped after each test. */
export function faultBench() {
  const stops: (() => unknown)[] = [];
  afterEach(async () => {
    for (const stop of stops.splice(0).reverse()) await stop();
  });

  async function startDouble(members = 1) {
    const double = await EventStoreDouble.start(members);
    stops.push(() => double.stop());
    return double;
  }

  async function connect(url: string, options: Partial<EventStoreOptions> = {}) {
    const log = await EventStoreLog.connect(url, { ...PATIENT, ...options });
    stops.push(() => log.close());
    return log;
  }

  async function start(options: Partial<EventStoreOptions> = {}, members = 1) {
    const double = await startDouble(members);
    return { double, log: await connect(double.url, options) };
  }

  return { startDouble, connect, start };
}

/** Appends as another program would. */
export async function writeForeign(url: string, stream: string, metadata: string, count = 1): Promise<void> {
  const link = await Link.open(parseServerUrl(url), undefined);
  const last = await link.readOne(readStream(stream, Infinity, 1, true), PATIENT.answerMs);
  const events = Array.from({ length: count }, () => ({
    id: randomUUID(),
    type: 'order-placed',
    data: serialisedAs({}, 'no JSON'),
    metadata: serialisedAs({}, metadata),
  }));
  await link
    .append(appendTo(stream, last?.revision ?? -1, events), PATIENT.answerMs)
    .finally(() => link.drop());
}

export async function until(condition: () => boolean): Promise<void> {
  while (!condition()) await sleep(5);
}
