import type { Setting } from '../support/setting.js';
import { startDecklogLog } from './decklog-log.js';
import { startPeerLog } from './peer-log.js';
import type { RivalLog } from './rival-log.js';

export async function startBothLogs(
  setting: Setting,
): Promise<{ decklog: RivalLog; peer: RivalLog } & AsyncDisposable> {
  const decklog = await startDecklogLog(setting);
  const peer = await startPeerLog();
  return {
    decklog,
    peer,
    [Symbol.asyncDispose]: async () => void (await Promise.all([decklog.stop(), peer.stop()])),
  };
}
