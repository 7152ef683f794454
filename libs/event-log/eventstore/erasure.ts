import { setTimeout as sleep } from 'node:timers/promises';
import { StreamDeletedError } from '@eventstore/db-client';
import pRetry from 'p-retry';
import { unreachable, type Patience } from './connection.js';
import { Link } from './link.js';
import { GOSSIP, scan, SCAVENGE, TOMBSTONE } from './messages.js';
import type { ServerUrl } from './server-url.js';

/** A scan for streams that are gone reads the whole database. */
const MAX_SCAN_MS = 6 * 60 * 60 * 1000;
const MAX_PAUSE_MS = 10 * 60 * 1000;

export async function tombstone(link: Link, name: string, { answerMs }: Patience): Promise<void> {
  await link.ask(TOMBSTONE, { options: { stream: { name }, any: {} } }, answerMs).catch((error: unknown) => {
    if (!(error instanceof StreamDeletedError)) throw error;
  });
}

export async function membersOf(link: Link, { answerMs }: Patience): Promise<string[]> {
  const { members } = await link.ask(GOSSIP, {}, answerMs);
  return members.map(({ endPoint: { address, port } }) => `${address}:${port}`);
}

/**
 * Each node scavenges its own files. One that reports success may have finished an older scavenge, or caught up with
 * another node's, so the proof is that `$all`, which is read from the files, no longer has the events.
 */
export async function scavenge(
  url: ServerUrl,
  node: string,
  names: string[],
  { answerMs, retryMs }: Patience,
  closed: AbortSignal,
): Promise<void> {
  const link = await Link.open(url, node, false);
  const drop = (): void => link.drop();
  closed.addEventListener('abort', drop);
  // A read can fail while the scavenge closes or swaps a file.
  const holds = (): Promise<boolean> =>
    pRetry(() => holdsEvents(link, names), { retries: 4, minTimeout: retryMs, signal: closed });
  try {
    for (let pauseMs = 5 * retryMs; await holds(); pauseMs = Math.min(2 * pauseMs, MAX_PAUSE_MS)) {
      // While one runs, this starts no other.
      await link.ask(SCAVENGE, { options: { threads: 1 } }, answerMs);
      await sleep(pauseMs, undefined, { signal: closed });
    }
  } catch (error) {
    throw unreachable(error, node);
  } finally {
    closed.removeEventListener('abort', drop);
    drop();
  }
}

async function holdsEvents(link: Link, names: string[]): Promise<boolean> {
  const wanted = new Set(names);
  let isFound = false;
  await link.read(scan(names, Infinity), MAX_SCAN_MS, ({ stream, type }) => {
    isFound = wanted.has(stream) && type !== '$streamDeleted';
    return isFound ? 'enough' : 'more';
  });
  return isFound;
}
