import { catchUp, initialOf } from '../../../libs/event-sourcing/index.js';
import { serverStreams } from '../../../libs/fleet/index.js';
import type { Storage } from '../storage/open-storage.js';
import { passOverUnreadable } from '../storage/pass-over-unreadable.js';

/** A server cannot work without writing to its own stream. If that is stopped, it goes on as a new server. */
export async function usableServerId({ folder, eventLog }: Storage): Promise<string> {
  const id = folder.serverId();
  const folded = await catchUp(eventLog, serverStreams, id, initialOf(serverStreams)).catch(
    passOverUnreadable,
  );
  return folded ? id : folder.newServerId();
}
