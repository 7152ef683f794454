import type { EventLog, Position, StoredEvent, UnreadableEvent } from '../../event-log/index.js';
import { Logger } from '../logger.js';
import { Projector } from './projector.js';
import { createReadModels } from './read-model-database.js';

/** SQLite's name for a private file that is deleted when it is closed, or its process dies. */
const TEMPORARY_FILE = '';

interface Replay {
  end: Position;
  eventLog: EventLog;
  log: Logger;
  signal: AbortSignal;
  /** Their streams stop at these even if they have been mended since. */
  stops?: UnreadableEvent[];
}

/** Builds read models as far as a position, in a file of their own that lasts until `use` is done. */
export async function withReplayThrough<Result>(
  replay: Replay,
  use: (replayed: Projector) => Promise<Result>,
): Promise<Result> {
  const database = createReadModels(TEMPORARY_FILE);
  try {
    const projector = new Projector(logAsItStood(replay), database, replay.log);
    await projector.start();
    await projector.stop();
    return await use(projector);
  } finally {
    database.close();
  }
}

/** For reading only. */
function logAsItStood({ end, eventLog, signal: cancelled, stops = [] }: Replay): EventLog {
  const asItWas = (event: StoredEvent): StoredEvent => {
    const stop = stops.find(({ stream, revision }) => stream === event.stream && revision === event.revision);
    return stop ? { ...event, unreadable: stop.problem } : event;
  };
  return {
    read: (stream, options) => eventLog.read(stream, options),
    head: () => Promise.resolve(end),
    async *follow(after, signal) {
      for await (const batch of eventLog.follow(after, AbortSignal.any([signal, cancelled]))) {
        yield batch.filter(({ position }) => position <= end).map(asItWas);
        if (batch.some(({ position }) => position >= end)) return;
      }
      cancelled.throwIfAborted();
    },
    append: () => Promise.reject(new Error('A replay must not write to the log.')),
    close: () => Promise.resolve(),
  };
}
