import { concatMap, filter, firstValueFrom, from, map, merge } from 'rxjs';
import type { Message, SentPrompt, Session } from '../../../libs/client/index.js';
import type { Payload } from '../../../libs/contracts/tasks/index.js';
import { AttemptFailure } from '../attempt/attempt-failure.js';
import { closingPayload } from '../attempt/payload.js';

export function hasControl({ state }: Session): boolean {
  return state.binding?.controllerConnection === state.connection;
}

/**
 * Resolves at the first settled turn that closes with a valid payload, whoever prompted it. While the worker has
 * control, anything else that ends its turn fails the attempt. Once a person has, that is theirs to mend.
 */
export function awaitPayload(session: Session, sending: Promise<SentPrompt>): Promise<Payload> {
  const payloads = session.events$.pipe(
    filter(({ type }) => type === 'run-settled'),
    map(({ request }) => ({ reply: finalReply(session, request), isAlone: hasControl(session) })),
    concatMap(async ({ reply, isAlone }) => {
      if (isAlone) await requireFinished(session, sending);
      try {
        return closingPayload(reply);
      } catch (error) {
        if (isAlone) throw error;
        return null;
      }
    }),
    filter((payload) => payload !== null),
  );
  return firstValueFrom(merge(payloads, from(failOnLoss(session, sending))));
}

/** The conversation's latest notice names the cause, such as a harness that died or a model's error. */
export function agentFailure({ state }: Session, code: string, message: string): AttemptFailure {
  const notice = state.transcript.messages.findLast(({ role }) => role === 'notice');
  return new AttemptFailure('provider_error', code, `${message} ${textIn(notice)}`);
}

async function requireFinished(session: Session, sending: Promise<SentPrompt>): Promise<void> {
  const { state, reasonCode } = await (await sending).ended;
  if (state !== 'finished')
    throw agentFailure(session, 'agent_failed', `The agent's turn failed (${reasonCode ?? state}).`);
}

/** Covers a prompt that never became a turn, and the end of the session. */
async function failOnLoss(session: Session, sending: Promise<SentPrompt>): Promise<never> {
  await (
    await sending
  ).ended;
  if (hasControl(session)) await requireFinished(session, sending);
  return session.until<never>(() => false);
}

function finalReply({ state }: Session, request: string | null): string {
  const last = state.transcript.messages.findLast(
    (message) => message.request === request && message.role !== 'notice' && message.role !== 'compaction',
  );
  return last?.role === 'assistant' ? textIn(last) : '';
}

function textIn(message: Message | undefined): string {
  return (message?.blocks ?? []).map((block) => (block.type === 'text' ? block.text : '')).join('');
}
