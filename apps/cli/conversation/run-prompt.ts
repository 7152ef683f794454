import type { Draft, Message, Receipt, Session } from '../../../libs/client/index.js';
import { EXIT } from '../exit-codes.js';
import { neutralise } from '../output.js';
import { shortId } from './open-conversation.js';
import { sendInTurn } from './send-in-turn.js';
import { counted, remark, textIn, turnEnding } from './wording.js';

export interface TurnResult {
  conversation: string;
  request: string;
  state: Receipt['state'];
  reasonCode: string | null;
  /** The text of the agent's last message in the turn. */
  answer: string;
}

const EXIT_ON_SIGINT = 130;

/** Sends, waits for the end of the turn, and sets the exit code by it. All that it prints goes to stderr. */
export async function runPrompt(session: Session, draft: Draft, takeOver?: boolean): Promise<TurnResult> {
  const { conversation } = session;
  process.once('SIGINT', () => {
    remark(`The agent goes on. To interrupt it: decklog stop ${shortId(conversation)}`);
    process.exit(EXIT_ON_SIGINT);
  });
  explainWaits(session);

  const { request, state, reasonCode } = await sendInTurn(session, draft, takeOver);
  const { messages } = session.state.transcript;
  const turn = messages.filter((message) => message.request === request);
  if (state !== 'finished') {
    for (const notice of turn.filter(({ role }) => role === 'notice')) remark(textIn(notice));
    remark(turnEnding(state, reasonCode));
    process.exitCode = exitCodeOfTurn(state, reasonCode);
  }
  return { conversation, request, state, reasonCode, answer: answerIn(turn) };
}

export function printAnswer({ state, answer }: TurnResult): void {
  if (state === 'finished' && answer !== '') console.log(neutralise(answer).trimEnd());
}

function explainWaits(session: Session): void {
  const ahead = session.state.queue.length;
  if (ahead > 0) remark(`Waiting behind ${counted(ahead, 'prompt')}.`);
  const announced = new Set<string>();
  session.watch('approvals').subscribe((approvals) => {
    for (const { decision, tool } of approvals.filter(({ decision }) => !announced.has(decision))) {
      announced.add(decision);
      const where = `the cockpit, or with: decklog attach ${shortId(session.conversation)}`;
      remark(`Waiting for an approval of ${tool}. Answer it in ${where}`);
    }
  });
  session.watch('status').subscribe((status) => {
    if (status === 'reconnecting') remark('The server is away. Reconnecting.');
  });
}

function answerIn(turn: Message[]): string {
  const last = turn.findLast(({ role }) => role === 'assistant');
  return last ? textIn(last) : '';
}

function exitCodeOfTurn(state: Receipt['state'], reasonCode: string | null): number {
  if (state === 'delivery-unknown') return EXIT.uncertain;
  return reasonCode === 'model-error' || state === 'dispatch-refused' ? EXIT.failed : EXIT.cutShort;
}
