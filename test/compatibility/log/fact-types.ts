import { readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { ConversationEvent } from '../../../libs/conversations/domain/state/events.js';
import type { Decider } from '../../../libs/event-sourcing/index.js';
import { eventsIn } from './log-file.js';

/** Blobs have no decider, and so no stream kind. */
const BLOB_CHUNK = 'blob chunk-stored';

/** Those of this Decklog that none of the logs holds, each as `CATEGORY TYPE`. */
export async function eventTypesMissingFrom(logs: string[]): Promise<string[]> {
  const held = new Set(logs.flatMap(eventsIn).map(({ stream, type }) => `${stream.split('-')[0]} ${type}`));
  return (await eventTypes()).filter((type) => !held.has(type));
}

/** Finds the stream kinds in the libraries' source, so that a new one is not overlooked. */
export async function eventTypes(): Promise<string[]> {
  const files = readdirSync('libs', { recursive: true, encoding: 'utf8' })
    .map((path) => resolve('libs', path))
    .filter(
      (file) => file.endsWith('.ts') && /^export const \w+: Decider</m.test(readFileSync(file, 'utf8')),
    );
  const exported = (await Promise.all(files.map((file) => import(file)))).flatMap(Object.values);
  const kinds: Decider<unknown, ConversationEvent>[] = exported.filter((one) => one?.category && one.evolve);
  const types = kinds.flatMap(({ category, types }) =>
    Object.keys(types).map((type) => `${category} ${type}`),
  );
  return [...new Set([...types, BLOB_CHUNK])];
}
