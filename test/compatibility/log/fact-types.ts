import { existsSync, readdirSync } from 'node:fs';
import { resolve } from 'node:path';
import type { ConversationEvent } from '../../../libs/conversations/domain/state/events.js';
import type { Decider } from '../../../libs/event-sourcing/index.js';
import { eventsIn } from './log-file.js';

/** Blobs have no decider, and so no stream kind. */
const BLOB_CHUNK = 'blob chunk-stored';
const WITHOUT_STREAMS = ['client', 'host'];

/** Those of this Decklog that none of the logs holds, each as `CATEGORY TYPE`. */
export async function eventTypesMissingFrom(logs: string[]): Promise<string[]> {
  const held = new Set(logs.flatMap(eventsIn).map(({ stream, type }) => `${stream.split('-')[0]} ${type}`));
  return (await eventTypes()).filter((type) => !held.has(type));
}

/** Finds the stream kinds among the libraries' exports, so that a new one is not overlooked. */
export async function eventTypes(): Promise<string[]> {
  const indexes = readdirSync('libs')
    .filter((library) => !WITHOUT_STREAMS.includes(library))
    .map((library) => resolve('libs', library, 'index.ts'))
    .filter((index) => existsSync(index));
  const exported = (await Promise.all(indexes.map((index) => import(index)))).flatMap(Object.values);
  const kinds: Decider<unknown, ConversationEvent>[] = exported.filter((one) => one?.category && one.evolve);
  const types = kinds.flatMap(({ category, types }) =>
    Object.keys(types).map((type) => `${category} ${type}`),
  );
  return [...new Set([...types, BLOB_CHUNK])];
}
