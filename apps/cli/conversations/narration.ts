import type { SessionState } from '../../../libs/client/index.js';
import { isWorthALine } from '../../../libs/client/session/marks.js';
import { Session } from '../../../libs/client/session/session.js';
import { Mark } from '../../../libs/contracts/conversation-status.js';
import { destinationIn } from '../../../libs/contracts/intents.js';
import { counted, remark, shortId } from '../terminal/output.js';
import { isMishap, markInWords } from './wording.js';

/** Says on stderr what a prompt waits for, and what befalls its turn. */
export function narrate(session: Session): void {
  const ahead = session.state.queue.length;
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
  tellMarks(session);
}

/** Each is told once, so all the retries of one call to the model make one line. */
function tellMarks(session: Session): void {
  const noteworthy = ({ marks, calls }: SessionState): Mark[] => [
    ...[...calls.values()].filter(isMishap),
    ...marks.filter(isWorthALine),
  ];
  const told = new Set(noteworthy(session.state).map(({ id }) => id));
  const tell = (): void => {
    const { state } = session;
    for (const mark of noteworthy(state).filter(({ id }) => !told.has(id))) {
      told.add(mark.id);
      const isOwnTakeover = mark.type === 'control' && mark.to === state.grant?.actor;
      if (!isOwnTakeover) markInWords(mark, state.transcript.messages).forEach(remark);
    }
  };
  session.watch('calls').subscribe(tell);
  session.watch('marks').subscribe(tell);
}
