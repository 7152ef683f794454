import type { Binding, Command, ConfirmableOperation, Stop } from '../../contracts/index.js';
import type { Attachment } from './attachment.js';
import { recordIn, RejectedError } from './rejection.js';
import { perform, track } from './requests.js';

const OVERTAKEN = ['confirmation-not-pending', 'stop-in-progress', 'already-stopped'];

export function interrupt(attachment: Attachment): Promise<Stop> {
  return stopWith(attachment, { operation: 'interrupt' });
}

export async function forceStop(attachment: Attachment): Promise<Stop> {
  const earlier = attachment.state.stop?.id;
  try {
    await acquireRecoveryControl(attachment);
    const confirmation = await confirm(attachment, 'force-stop');
    return await stopWith(attachment, { operation: 'force-stop', confirmation });
  } catch (error) {
    // An agent that dies meanwhile is stopped by the server, which voids the confirmation but grants the wish.
    const { stop } = attachment.state;
    const isOvertaken = error instanceof RejectedError && OVERTAKEN.includes(error.reasonCode);
    if (!isOvertaken || stop?.mode !== 'force-stop' || stop.id === earlier) throw error;
    await attachment.until(({ binding }) => binding?.state !== 'stopping');
    return attachment.latest('stop', stop.id) ?? stop;
  }
}

export async function recover(attachment: Attachment): Promise<Binding> {
  // Control is not taken from anyone for a recover that would be refused.
  if (attachment.state.binding?.state === 'stopped') await acquireRecoveryControl(attachment);
  // Where there is no stop to name, the server's refusal says so.
  const stop = attachment.state.binding?.stop ?? 'none';
  const confirmation = await confirm(attachment, 'recover');
  const recovery = await track(attachment, { operation: 'recover', stop, confirmation });
  const receipt = await recovery.end();
  if (receipt.state !== 'finished') throw new RejectedError(receipt);
  return attachment.until((state) => state.binding);
}

async function stopWith(attachment: Attachment, command: Command): Promise<Stop> {
  const stopping = await track(attachment, command);
  const { request } = await stopping.end();
  const begun = recordIn(stopping.reply, 'stop', (stop) => stop.request === request);
  return attachment.latest('stop', begun.id) ?? begun;
}

/** While admission is open, control moves only by a takeover, which is the caller's to decide. */
async function acquireRecoveryControl(attachment: Attachment): Promise<void> {
  const { binding, connection } = attachment.state;
  if (binding?.admission !== 'closed' || binding.controllerConnection === connection) return;
  const confirmation = await confirm(attachment, 'acquire-recovery-control');
  await perform(attachment, { operation: 'acquire-recovery-control', confirmation });
}

async function confirm(attachment: Attachment, operationToConfirm: ConfirmableOperation): Promise<string> {
  const issued = await perform(attachment, { operation: 'issue-confirmation', operationToConfirm });
  const { id } = recordIn(issued, 'confirmation', ({ state }) => state === 'pending');
  await perform(attachment, { operation: 'answer-confirmation', confirmation: id, answer: 'confirm' });
  return id;
}
