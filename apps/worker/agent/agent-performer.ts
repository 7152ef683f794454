import { RejectedError, type SentPrompt, type Session } from '../../../libs/client/index.js';
import { PAYLOAD_CHECK, type Payload } from '../../../libs/contracts/tasks/index.js';
import { AttemptFailure } from '../attempt/attempt-failure.js';
import { PAYLOAD_INSTRUCTIONS } from '../attempt/payload.js';
import { persist } from '../attempt/persist.js';
import type { Performer, Work } from '../attempt/work.js';
import { agentFailure, awaitPayload, hasControl } from './await-payload.js';
import { narrate } from './narrate.js';

const MAX_SENDINGS = 5;

/** Runs the prompt as an ordinary conversation, which the server stops when the attempt ends. */
export const agentPerformer: Performer = {
  kind: 'cli',
  async perform(work) {
    const { report, signal, claim } = work;
    const session = await report.step('start', `Start ${claim.spec.seat ?? 'the agent'}`, () => attach(work));
    const close = (): void => session.close();
    signal.addEventListener('abort', close);
    try {
      signal.throwIfAborted();
      narrate(session, report);
      return await report.step('agent', 'Work on the prompt', () => converse(session, work));
    } finally {
      close();
    }
  },
};

async function attach({ api, client, claim, report, signal }: Work): Promise<Session> {
  const { conversation } = await persist(() => api.openConversation(claim, signal), signal);
  report.log(`The conversation is ${conversation}.`);
  const session = await persist(() => client.attach(conversation), signal);
  if (session.state.binding?.state === 'active') return session;
  session.close();
  throw agentFailure(session, 'agent_not_started', 'The agent did not start.');
}

async function converse(session: Session, { claim: { spec } }: Work): Promise<Payload> {
  const text = [
    spec.prompt,
    '---',
    `This is the task "${spec.title}". Whenever you have finished it, end your final message with ${PAYLOAD_INSTRUCTIONS}`,
    ...checksToPass(spec.checks),
  ].join('\n\n');
  const sending = deliver(session, text);
  // Turns are watched from before the prompt is sent, since a quick one can settle ahead of the reply.
  const [payload] = await Promise.all([awaitPayload(session, sending), sending]);
  return payload;
}

function checksToPass(checks: string[]): string[] {
  const commands = checks.filter((command) => command !== PAYLOAD_CHECK);
  return commands.length > 0
    ? [['These commands will then be run, and must pass:', ...commands].join('\n')]
    : [];
}

/** A person who takes over before the prompt has reached the agent would otherwise be left with no task in it. */
async function deliver(session: Session, text: string): Promise<SentPrompt> {
  for (let sendings = 0; sendings < MAX_SENDINGS; sendings += 1) {
    try {
      if (!hasControl(session)) await session.takeOver();
      const sent = await session.send(text);
      await session.until(() => sent.receipt.state !== 'admitted' && sent.receipt.state !== 'queued');
      if (sent.receipt.state !== 'recovered-as-draft') return sent;
    } catch (error) {
      if (!(error instanceof RejectedError) || session.state.binding?.admission !== 'open') throw error;
    }
  }
  throw new AttemptFailure(
    'provider_error',
    'prompt_not_sent',
    'Control kept moving before the prompt was sent.',
  );
}
