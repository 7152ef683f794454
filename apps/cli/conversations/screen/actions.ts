import type { Approval, DecklogClient, Session } from '../../../../libs/client/index.js';
import { controllerOf } from '../../../../libs/client/session/state.js';
import { DecklogError } from '../../../../libs/contracts/errors.js';
import { OWN_COMMANDS, type SlashCommand } from '../../../../libs/contracts/slash-commands.js';
import { shortId } from '../../terminal/output.js';
import { holderOfControl, takeControl } from '../open-conversation.js';
import { ownUndelivered } from './status-lines.js';

const HELP = `Enter         send, or queue if the agent is working
Ctrl-J        new line (also Alt-Enter); a paste is one prompt
Up, Down      earlier prompts
Tab           complete one of the agent's /commands, or an @file
y, n          allow or deny the approval shown, with Enter
Ctrl-C        interrupt the turn, else clear the line, else leave
Ctrl-D        leave; the agent goes on (also /quit)
/deny WHY     deny, end the turn, and tell the agent why
/always       allow this command or host from now on, in this conversation;
              with "workspace" after it, in the whole workspace
/takeover     take control
/keep         keep control of a task's agent after answering; the task waits
/handback     give it back to the task's worker
/policy MODE  switch what the agent may do unasked; alone, show it
/plan         only read until a plan is accepted; /plan off ends that
/skip         decline to answer the agent's question
/model NAME   switch the model; alone, show it (also /thinking LEVEL)
/context      show how full the agent's context is
/compact      replace the agent's older context with a summary
/cancel       take back the last queued prompt
/again        send the prompts that came back or may not have run,
              or else try a failed turn again
/discard      drop the prompts that came back unsent
/resume       start a stopped agent, whoever had control`;

export interface Surroundings {
  client: DecklogClient;
  /** The approval that was being asked when the line was begun, if it still is. */
  approval: Approval | undefined;
  /** Whether any approval was about while it was typed. A bare y or n is then never a prompt. */
  hadApproval: boolean;
  tell: (text: string) => void;
}

const NOT_AN_ANSWER = 'That was not typed in answer to an open question, so it was ignored.';
const KEPT = 'You keep control, and the task waits. /handback lets it go on.';
const WITH_ARGUMENT = ['always', 'deny'];

/** Those of the help, less the ones that every client has. */
export const SCREEN_COMMANDS: SlashCommand[] = [
  ...`${HELP}\n/help  list keys\n/quit  leave`.matchAll(/^\/([a-z-]+) ?(\S*) +(.*)/gm),
]
  .map(([, name = '', argumentHint = '', description = '']) => ({ name, argumentHint, description }))
  .filter(({ name }) => !OWN_COMMANDS.some((own) => own.name === name));

function isBare(command = ''): boolean {
  return SCREEN_COMMANDS.some(({ name }) => name === command) && !WITH_ARGUMENT.includes(command);
}

export function isVerdict(line: string): boolean {
  return /^(y|yes|n|no)$/i.test(line.trim());
}

/** Does what a submitted line asks for. */
export async function act(session: Session, line: string, around: Surroundings): Promise<void> {
  if (around.hadApproval && isVerdict(line)) {
    await answer(session, /y/i.test(line) ? 'approve' : 'deny', around);
    return;
  }
  const [, command, argument = ''] = /^\/([a-z-]+)(?:\s+(.*))?$/s.exec(line) ?? [];
  const { state } = session;
  // "/discard that idea" is more likely a sentence than an order to drop prompts.
  switch (argument !== '' && isBare(command) ? 'unknown' : command) {
    case 'deny':
      return answer(session, 'deny', around, argument);
    case 'always':
      return allowAlways(session, argument || 'conversation', around);
    case 'takeover':
      if (state.binding?.state === 'stopped')
        throw new DecklogError('refused', 'The agent is stopped.', 'Use /resume.');
      return takeOver(session, around);
    case 'keep':
      await around.client.keepControl(session.conversation);
      await takeControl(session, true);
      around.tell(KEPT);
      return;
    case 'handback':
      await around.client.keepControl(session.conversation, false);
      around.tell("The task's worker goes on.");
      return;
    case 'skip':
      around.tell(NOT_AN_ANSWER);
      return;
    case 'cancel': {
      const item = state.queue.findLast((item) => item.state === 'queued');
      if (!item) throw new DecklogError('refused', 'No prompt is queued.');
      await session.cancelQueued(item);
      around.tell('Cancelled. Its text is kept as a draft.');
      return;
    }
    case 'again':
      return again(session);
    case 'discard':
      for (const draft of state.drafts.filter(({ recoveredFrom }) => recoveredFrom))
        await session.discardDraft(draft);
      return;
    case 'resume':
      await session.recover();
      return;
    case 'help':
      around.tell(`\n${HELP}`);
      return;
    case 'unknown':
      throw new DecklogError(
        'invalid_input',
        `There is no /${command} that takes words after it.`,
        'See /help. To send it as text, put a space first.',
      );
    default: {
      const answer = await session.commands.runOwn(line, () => claimControl(session));
      if (answer === null) await send(session, line);
      else around.tell(answer);
    }
  }
}

/** Whoever takes a task's agent over with nothing to answer means to steer it. */
async function takeOver(session: Session, { client, tell }: Surroundings): Promise<void> {
  const { steering } = await client.getLinks(session.conversation);
  const keeps = steering && (steering.keptBy !== null || session.state.approvals.length === 0);
  if (keeps) await client.keepControl(session.conversation);
  await session.takeOver();
  if (steering)
    tell(keeps ? KEPT : "Once you have answered, control goes back to the task's worker. /keep keeps it.");
}

/** Saving it may outlast an outage, in which someone else has taken control, or stopped the agent. */
async function send(session: Session, line: string): Promise<void> {
  await session.until(({ status }) => status === 'live');
  await claimControl(session);
  const draft = await session.createDraft(line);
  await claimControl(session);
  if (session.state.binding?.state === 'stopped') await session.recover();
  await session.commands.requireKnown(line).catch(async (error: unknown) => {
    await session.discardDraft(draft);
    throw error;
  });
  await session.sendDraft(draft);
}

async function again(session: Session): Promise<void> {
  const { state } = session;
  await claimControl(session);
  if (state.binding?.state === 'stopped') await session.recover();
  const undelivered = ownUndelivered(state);
  for (const item of undelivered) await session.sendAgain(item);
  const returned = await session.sendAgain();
  if (undelivered.length + returned.length > 0) return;
  if (!state.conversationStatus?.next.includes('try-again'))
    throw new DecklogError('refused', 'Nothing waits to be sent again.');
  await session.tryAgain();
}

async function answer(
  session: Session,
  verdict: 'approve' | 'deny',
  { approval, tell }: Surroundings,
  explanation = '',
): Promise<void> {
  await claimControl(session);
  if (!approval) {
    tell(NOT_AN_ANSWER);
    return;
  }
  if (explanation === '') await session[verdict](approval);
  else await session.denyAndExplain(approval, await session.createDraft(explanation));
  tell(verdict === 'approve' ? 'Allowed.' : 'Denied.');
}

async function allowAlways(
  session: Session,
  scope: string,
  { client, approval, tell }: Surroundings,
): Promise<void> {
  if (scope !== 'conversation' && scope !== 'workspace')
    throw new DecklogError('invalid_input', 'Type /always for this conversation, or /always workspace.');
  await claimControl(session);
  if (!approval) {
    tell(NOT_AN_ANSWER);
    return;
  }
  const { id } = await client.alwaysAllow(approval, scope);
  tell(`Allowed from now on. To revoke it: decklog allowed revoke ${shortId(id)}`);
}

async function claimControl(session: Session): Promise<void> {
  const { state } = session;
  const holder = holderOfControl(state);
  if (holder === 'here') return;
  if (holder === 'nobody') return takeControl(session);
  if (!state.grant?.capabilities.includes('take-control'))
    throw new DecklogError('forbidden', 'Your grant does not let you take control.');
  const who =
    holder === 'another' ? `${controllerOf(state)?.actor ?? ''} has control.` : 'You have control elsewhere.';
  throw new DecklogError(
    'forbidden',
    who,
    `Take it with ${state.binding?.state === 'stopped' ? '/resume' : '/takeover'}.`,
  );
}
