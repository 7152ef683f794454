import type { Approval } from '../../contracts/index.js';
import type { Attachment } from './attachment.js';
import { recordIn } from './rejection.js';
import { perform } from './requests.js';

/** Answers with the digest of the approval that the caller holds, which is what its user was shown. */
export async function answerApproval(
  attachment: Attachment,
  { id, choices, intentDigest }: Approval,
  effect: 'allow-once' | 'deny',
): Promise<Approval> {
  // Where no such choice is offered, the server's refusal says so.
  const choice = choices.find((offered) => offered.effect === effect)?.id ?? 'not-offered';
  const reply = await perform(attachment, { operation: 'approval', approval: id, choice, intentDigest });
  return recordIn(reply, 'approval', (answered) => answered.id === id);
}
