import type { Approval, Session } from '../../../libs/client/index.js';
import { whyNot } from '../conversation/why-not.js';

/**
 * An answer carries no text, so the explanation is a prompt. The turn is interrupted for it, or the agent
 * would look for a way round the denial first. It is a draft before all else, so that no refusal loses it.
 */
export async function denyAndExplain(
  session: Session,
  approval: Approval,
  explanation: string,
): Promise<void> {
  const draft = await session.createDraft(explanation);
  await session.deny(approval);
  const stop = whyNot(session.state, 'interrupt') === null ? await session.interrupt() : null;
  await session.sendDraft(draft);
  for (const returned of session.state.drafts.filter(({ id }) => stop?.queueDrafts.includes(id))) {
    await session.sendDraft(returned);
  }
}
