import { concatMap, distinctUntilChanged, filter, firstValueFrom, from, map, merge, skip, tap } from 'rxjs';
import type { DecklogClient } from '../../libs/client/decklog-client.js';
import {
  RejectedError,
  type Message,
  type Reporter,
  type SentPrompt,
  type Session,
} from '../../libs/client/index.js';
import { controllerOf } from '../../libs/client/session/state.js';
import { PAYLOAD_CHECK, type Payload } from '../../libs/contracts/tasks/index.js';
import {
  AttemptFailure,
  closingPayload,
  PAYLOAD_INSTRUCTIONS,
  persist,
  type Performer,
  type Work,
} from './work.js';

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

async function converse(session: Session, { client, claim: { spec } }: Work): Promise<Payload> {
  const checks = spec.checks.filter((command) => command !== PAYLOAD_CHECK);
  const text = [
    spec.prompt,
    '---',
    `This is the task "${spec.title}". Whenever you have finished it, end your final message with ${PAYLOAD_INSTRUCTIONS}`,
    ...(checks.length > 0 ? [['These commands will then be run, and must pass:', ...checks].join('\n')] : []),
  ].join('\n\n');
  const sending = deliver(session, text);
  // Turns are watched from before the prompt is sent, since a quick one can settle ahead of the reply.
  const [payload] = await Promise.all([awaitPayload(session, client, sending), sending]);
  return payload;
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

function hasControl({ state }: Session): boolean {
  return state.binding?.controllerConnection === state.connection;
}

/**
 * Resolves at the first settled turn that closes with a valid payload, whoever prompted it. While the worker has
 * control, anything else that ends its turn fails the attempt. Once a person has, that is theirs to mend.
 */
function awaitPayload(
  session: Session,
  client: DecklogClient,
  sending: Promise<SentPrompt>,
): Promise<Payload> {
  let turns = 0;
  const payloads = session.events$.pipe(
    filter(({ type }) => type === 'run-settled'),
    tap(() => (turns += 1)),
    map(({ request }) => ({ request, reply: finalReply(session, request), isAlone: hasControl(session) })),
    concatMap(async ({ request, reply, isAlone }, earlier) => {
      if (isAlone && request !== null) await requireFinished(session, sending);
      try {
        return closingPayload(reply);
      } catch (error) {
        if (isAlone && !(await willGoOn(session, client)) && turns === earlier + 1) throw error;
        return null;
      }
    }),
    filter((payload) => payload !== null),
  );
  return firstValueFrom(merge(payloads, from(failOnLoss(session, sending))));
}

/** Background work wakes the agent when it ends. */
async function willGoOn(session: Session, client: DecklogClient): Promise<boolean> {
  const { state, code } = await client.getStatus(session.conversation);
  return code === 'background' || (code !== null && (state === 'working' || state === 'needs-you'));
}

/** The conversation's latest notice names the cause, such as a harness that died or a model's error. */
function agentFailure({ state }: Session, code: string, message: string): AttemptFailure {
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
  const { ended } = await sending;
  await ended;
  if (hasControl(session)) await requireFinished(session, sending);
  return session.until<never>(() => false);
}

function finalReply({ state }: Session, request: string | null): string {
  const last = state.transcript.messages.findLast(
    (message) =>
      message.request === request &&
      !message.parentCall &&
      message.role !== 'notice' &&
      message.role !== 'compaction',
  );
  return last?.role === 'assistant' ? textIn(last) : '';
}

function textIn(message: Message | undefined): string {
  return (message?.blocks ?? []).map((block) => (block.type === 'text' ? block.text : '')).join('');
}

/**
 * Tells the execution's log what the agent is doing, until the session ends. It quotes nothing that was said:
 * every member may read an execution, while a conversation is for those with a grant.
 */
function narrate(session: Session, report: Reporter): void {
  session.events$.subscribe(({ type, content }) => {
    if (type === 'run-settled') report.log('A turn has ended.');
    if (type !== 'tool-start') return;
    report.log(`The agent calls ${content.find((block) => block.type === 'tool-call')?.name ?? 'a tool'}.`);
  });
  session.state$
    .pipe(
      map((state) => controllerOf(state)?.actor),
      distinctUntilChanged(),
      skip(1),
    )
    .subscribe((actor) => report.log(`${actor ?? 'Nobody'} has control.`));
}
