import type { SessionState } from '../../../libs/client/index.js';
import { isWorthALine } from '../../../libs/client/session/marks.js';
import { Session } from '../../../libs/client/session/session.js';
import { isUnderWay } from '../../../libs/client/session/state.js';
import { CONVERSATION_REASONS } from '../../../libs/contracts/conversation-reasons.js';
import { Mark } from '../../../libs/contracts/conversation-status.js';
import { destinationIn } from '../../../libs/contracts/intents.js';
import { TurnResult } from '../../../libs/contracts/routes/turns.js';
import { counted, remark, shortId } from '../terminal/output.js';
import type { OpenConversation } from './open-conversation.js';
import { exitCodeOfTurn, isMishap, markInWords, retryNotices, textIn, turnEnding } from './wording.js';

const EXIT_ON_SIGINT = 130;

export function leaveOnCtrlC(conversation: string): void {
  process.once('SIGINT', () => {
    remark(`The agent goes on. To interrupt it: decklog stop ${shortId(conversation)}`);
    process.exit(EXIT_ON_SIGINT);
  });
}

/** Waits for the end of a prompt's turn, and sets the exit code by it. All that it prints goes to stderr. */
export async function followTurn(
  { client, session }: OpenConversation,
  request: string,
): Promise<TurnResult> {
  const { conversation } = session;
  leaveOnCtrlC(conversation);
  const item = await client.getRecord(conversation, 'queueItem', `${request}.item`);
  narrate(session, request, item.createdAt);

  if (isUnderWay(item)) await session.endOf(item);
  const turn = await client.getTurn(conversation, { request });
  const { state, reasonCode, status } = turn;
  if (state !== 'finished') {
    const told = retryNotices(session.state);
    for (const message of session.state.transcript.messages)
      if (message.request === request && message.role === 'notice' && !told.has(message.id))
        remark(textIn(message));
    remark(turnEnding(state, reasonCode));
    process.exitCode = exitCodeOfTurn(state, reasonCode);
  } else if (status?.code === 'background') remark(CONVERSATION_REASONS.background);
  return turn;
}

/** Says what a prompt waits for, and what befalls its turn. */
function narrate(session: Session, request: string, since: string): void {
  const ahead = session.state.queue.findIndex((item) => item.request === request);
  if (ahead > 0) remark(`Waiting behind ${counted(ahead, 'prompt')}.`);
  const announced = new Set<string>();
  const where = `the cockpit, or with: decklog attach ${shortId(session.conversation)}`;
  session.watch('approvals').subscribe((approvals) => {
    for (const { decision, tool, intentDisplay } of approvals.filter(
      ({ decision }) => !announced.has(decision),
    )) {
      announced.add(decision);

      const destination = destinationIn(intentDisplay.text);
      const wait =
        destination === null
          ? `Waiting for an approval of ${tool}`
          : `The agent wants to connect to ${destination}`;
      remark(`${wait}. Answer it in ${where}`);
    }
  });
  session.watch('questions').subscribe((questions) => {
    for (const { id, text, plan, parts } of questions.filter(({ id }) => !announced.has(id))) {
      announced.add(id);
      remark([text, plan ?? parts.map((part) => part.text), `Answer it in ${where}`].flat().join('\n'));
    }
  });
  session.watch('status').subscribe((status) => {
    if (status === 'reconnecting') remark('The server is away. Reconnecting.');
  });
  tellMarks(session, since);
}

/** Each is told once, so all the retries of one call to the model make one line. */
function tellMarks(session: Session, since: string): void {
  const noteworthy = ({ marks, calls }: SessionState): Mark[] => [
    ...[...calls.values()].filter(isMishap),
    ...marks.filter(isWorthALine),
  ];
  const told = new Set<string>();
  const tell = (): void => {
    const { state } = session;
    for (const mark of noteworthy(state).filter(({ id, at }) => at >= since && !told.has(id))) {
      told.add(mark.id);
      const isOwnTakeover = mark.type === 'control' && mark.to === state.grant?.actor;
      if (!isOwnTakeover) markInWords(mark, state.transcript.messages).forEach(remark);
    }
  };
  session.watch('calls').subscribe(tell);
  session.watch('marks').subscribe(tell);
}
