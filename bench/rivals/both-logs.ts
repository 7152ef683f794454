import type { Setting } from '../support/setting.js';
import { startDecklogLog, type DecklogLog } from './decklog-log.js';
import { startPeerLog } from './peer-log.js';
import type { RivalLog } from './rival-log.js';

export async function startBothLogs(
  setting: Setting,
): Promise<{ decklog: DecklogLog; peer: RivalLog } & AsyncDisposable> {
  const decklog = await startDecklogLog(setting);
  const peer = await startPeerLog();
  return {
    decklog,
    peer,
    [Symbol.asyncDispose]: async () => void (await Promise.all([decklog.stop(), peer.stop()])),
  };
}
