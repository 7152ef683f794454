import { LogClosed } from '../log-closed.js';
import { BEFORE_FIRST_EVENT, type EventLog, type Position, type StoredEvent } from '../event-log.js';

const STALL_CHECK_MS = 5000;

/** The events after one position, through another that `head` gave. Unlike `follow`, it fails if the log goes away. */
export async function* eventsBetween(
  log: EventLog,
  after: Position,
  through: Position,
): AsyncGenerator<StoredEvent[]> {
  if (after >= through) return;
  const outage = new AbortController();
  const watch = setInterval(() => {
    log.head().catch((error: unknown) => outage.abort(error));
  }, STALL_CHECK_MS);
  try {
    for await (const batch of log.follow(after, outage.signal)) {
      yield batch.filter(({ position }) => position <= through);
      if (batch.some(({ position }) => position >= through)) return;
    }
    outage.signal.throwIfAborted();
    throw new LogClosed();
  } finally {
    clearInterval(watch);
  }
}

/** Its id tells logs apart, wherever they are copied to. Finding it means passing all that other programs wrote before it. */
export async function firstEventOf(log: EventLog): Promise<StoredEvent | undefined> {
  for await (const [first] of eventsBetween(log, BEFORE_FIRST_EVENT, await log.head()))
    if (first) return first;
  return undefined;
}
