import type { Approval, Binding, Command, ConfirmableOperation, Stop } from '../../contracts/index.js';
import type { ConversationFeed } from './conversation-feed.js';
import { perform, recordIn, RejectedError, track } from './requests.js';

const OVERTAKEN = ['confirmation-not-pending', 'stop-in-progress', 'already-stopped'];

export async function forceStop(feed: ConversationFeed): Promise<Stop> {
  const earlier = feed.state.stop?.id;
  try {
    await acquireRecoveryControl(feed);
    const confirmation = await confirm(feed, 'force-stop');
    return await stopWith(feed, { operation: 'force-stop', confirmation });
  } catch (error) {
    // An agent that dies meanwhile is stopped by the server, which voids the confirmation but grants the wish.
    const { stop } = feed.state;
    const isOvertaken = error instanceof RejectedError && OVERTAKEN.includes(error.reasonCode);
    if (!isOvertaken || stop?.mode !== 'force-stop' || stop.id === earlier) throw error;
    await feed.until(({ binding }) => binding?.state !== 'stopping');
    return feed.records.get('stop', stop.id) ?? stop;
  }
}

export async function recover(feed: ConversationFeed): Promise<Binding> {
  // Control is not taken from anyone for a recover that would be refused.
  if (feed.state.binding?.state === 'stopped') await acquireRecoveryControl(feed);
  // Where there is no stop to name, the server's refusal says so.
  const stop = feed.state.binding?.stop ?? 'none';
  const confirmation = await confirm(feed, 'recover');
  const recovery = await track(feed, { operation: 'recover', stop, confirmation });
  const receipt = await recovery.end();
  if (receipt.state !== 'finished') throw new RejectedError(receipt);
  return feed.until((state) => state.binding);
}

export async function stopWith(feed: ConversationFeed, command: Command): Promise<Stop> {
  const stopping = await track(feed, command);
  const { request } = await stopping.end();
  const begun = recordIn(stopping.reply, 'stop', (stop) => stop.request === request);
  return feed.records.get('stop', begun.id) ?? begun;
}

/** While admission is open, control moves only by a takeover, which is the caller's to decide. */
async function acquireRecoveryControl(feed: ConversationFeed): Promise<void> {
  const { binding, connection } = feed.state;
  if (binding?.admission !== 'closed' || binding.controllerConnection === connection) return;
  const confirmation = await confirm(feed, 'acquire-recovery-control');
  await perform(feed, { operation: 'acquire-recovery-control', confirmation });
}

async function confirm(feed: ConversationFeed, operationToConfirm: ConfirmableOperation): Promise<string> {
  const issued = await perform(feed, { operation: 'issue-confirmation', operationToConfirm });
  const { id } = recordIn(issued, 'confirmation', ({ state }) => state === 'pending');
  await perform(feed, { operation: 'answer-confirmation', confirmation: id, answer: 'confirm' });
  return id;
}

/** Answers with the digest of the approval that the caller holds, which is what its user was shown. */
export async function answerApproval(
  feed: ConversationFeed,
  { id, choices, intentDigest }: Approval,
  effect: 'allow-once' | 'deny',
): Promise<Approval> {
  // Where no such choice is offered, the server's refusal says so.
  const choice = choices.find((offered) => offered.effect === effect)?.id ?? 'not-offered';
  const reply = await perform(feed, { operation: 'approval', approval: id, choice, intentDigest });
  return recordIn(reply, 'approval', (answered) => answered.id === id);
}
