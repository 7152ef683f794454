import { isBeingEdited, type Approval, type Draft, type Session } from '../../../libs/client/index.js';
import { whyNot } from '../conversation/why-not.js';

/**
 * An answer carries no text, so the explanation is a prompt. The turn is interrupted for it, or the agent
 * would look for a way round the denial first.
 */
export async function denyAndExplain(
  session: Session,
  approval: Approval,
  explanation: Draft,
): Promise<void> {
  // The prompts that the interrupt returns go back in the queue, up to one that waits for an edit.
  const held = session.state.queue.filter(({ state }) => state === 'queued').findIndex(isBeingEdited);
  await session.deny(approval);
  const stop = whyNot(session.state, 'interrupt') === null ? await session.interrupt() : null;
  await session.sendDraft(explanation);
  const wanted = stop?.queueDrafts.slice(0, held < 0 ? undefined : held);
  for (const returned of session.state.drafts.filter(({ id }) => wanted?.includes(id))) {
    await session.sendDraft(returned);
  }
}
