import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Draft, Receipt, Session } from '../../../libs/client/index.js';
import { holderOfControl, reasonOf, takeControl } from './control.js';

const MAX_BACKOFF_MS = 300;

/**
 * Gives the prompt's last receipt. A takeover returns waiting prompts as drafts, so commands of one person that
 * run at once must take turns: each waits for an idle agent, and tries again if another was quicker.
 */
export async function sendInTurn(session: Session, draft: Draft, takeOver?: boolean): Promise<Receipt> {
  await session.until(
    (state) => state.queue.length === 0 || ['here', 'another'].includes(holderOfControl(state)),
  );
  let unsent: Draft | undefined = draft;
  try {
    await takeControl(session, takeOver);
    const { item, ended } = await session.sendDraft(draft);
    const receipt = await ended;
    unsent = session.state.drafts.find(({ recoveredFrom }) => recoveredFrom === item.id);
    const lostToOneself =
      receipt.reasonCode === 'control-transferred' && holderOfControl(session.state) !== 'another';
    if (!unsent || !lostToOneself) return receipt;
  } catch (error) {
    if (!unsent || (reasonOf(error) !== 'stale-generation' && reasonOf(error) !== 'not-controller'))
      throw error;
  }
  await sleep(randomInt(MAX_BACKOFF_MS));
  return sendInTurn(session, unsent);
}
