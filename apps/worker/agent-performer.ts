import { distinctUntilChanged, map, skip } from 'rxjs';
import { Reporter } from '../../libs/client/executions/reporter.js';
import { Session } from '../../libs/client/session/session.js';
import { PAYLOAD_CHECK, Task } from '../../libs/contracts/tasks/task.js';
import { controllerOf } from '../../libs/client/session/state.js';
import { closingJson, PAYLOAD_INSTRUCTIONS } from './payload.js';
import { failuresInWords } from './rounds.js';
import { latestNotice, Steering } from './steering.js';
import { AttemptFailure, persist, type Performer, type Work } from './work.js';

/** Runs the prompt as an ordinary conversation, which the server stops when the attempt ends. */
export const agentPerformer: Performer = {
  kind: 'cli',
  async open(work) {
    const { report, signal, claim, client } = work;
    const session = await report.step('start', `Start ${claim.spec.seat ?? 'the agent'}`, () => attach(work));
    narrate(session, report);
    const steering = new Steering(session, work);
    return {
      opening: openingOf(await persist(() => client.getTask(claim.task), signal), session),
      step: ['agent', 'Work on the prompt'],
      say: (text) => steering.say(text),
      payloadIn: closingJson,
      hasMovedOn: () => steering.hasMovedOn(),
    };
  },
};

async function attach({ api, client, claim, report, signal }: Work): Promise<Session> {
  const { conversation } = await persist(() => api.openConversation(claim, signal), signal);
  report.log(`The conversation is ${conversation}.`);
  const session = await persist(() => client.attach(conversation), signal);
  signal.addEventListener('abort', () => session.close());
  if (signal.aborted) session.close();
  signal.throwIfAborted();
  if (session.state.binding?.state === 'active') return session;
  const notice = latestNotice(session);
  // Another attempt would meet the same conflict.
  if (claim.spec.after.length > 0 && /\bconflict/.test(notice))
    throw new AttemptFailure('incomplete', 'work_conflicts', notice);
  throw new AttemptFailure('provider_error', 'agent_not_started', `The agent did not start. ${notice}`);
}

/** An agent that remembers the task is not given it again, nor any other prompt that it has had. */
function openingOf({ title, prompt, checks, attempts }: Task, { state: { transcript } }: Session): string {
  const commands = checks.filter((command) => command !== PAYLOAD_CHECK);
  const wasAsked = transcript.olderCursor !== null || transcript.messages.some(({ role }) => role === 'user');
  const { result } = attempts.at(-2) ?? {};
  const goOn = [
    `Your work on this task was cut short. ${result?.error?.message ?? ''}`.trim(),
    'Look at how the files stand, and go on from there. Do nothing twice.',
    ...(result?.error?.code === 'check_failed' ? [failuresInWords(result.checks ?? [])] : []),
  ];
  return [
    ...(attempts.at(-1)?.remembers && wasAsked ? goOn : [prompt]),
    '---',
    `This is the task "${title}". Whenever you have finished it, end your final message with ${PAYLOAD_INSTRUCTIONS}`,
    ...(commands.length > 0
      ? [['These commands will then be run, and must pass:', ...commands].join('\n')]
      : []),
  ].join('\n\n');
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
