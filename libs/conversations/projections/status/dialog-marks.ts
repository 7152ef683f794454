import { type Answers, type QuestionMark } from '../../../contracts/index.js';
import type { Conversation, Dialog } from '../../domain/state/conversation.js';
import type { ConversationEvent } from '../../domain/state/events.js';
import { byId } from '../../domain/state/queries.js';
import { isAccepted, UNATTENDED } from '../../domain/turns/dialogs.js';
import type { MarkWriter } from './mark-writer.js';
import { moveCall } from './turn-marks.js';

/** A question's mark is its record. `before` is the conversation just before the event. */
export function markDialog(marks: MarkWriter, event: ConversationEvent, before: Conversation): void {
  if (event.type === 'question-asked') {
    const { question: id, call, asked } = event;
    const text = asked.plan === null ? 'The agent has a question.' : 'The agent proposes a plan.';
    marks.put({ type: 'question', id, call, ...asked, state: 'open', by: null, answers: [], text });
    if (call !== null) moveCall(marks, call, 'asking');
  } else if (event.type === 'question-answered' || event.type === 'question-withdrawn') {
    const [mark, dialog] = [marks.find('question', event.question), byId(before.dialogs, event.question)];
    if (mark) marks.put({ ...mark, ...('by' in event ? answered(dialog, event) : WITHDRAWN) });
    if (dialog.call !== null && 'by' in event) moveCall(marks, dialog.call, 'running');
  }
}

const WITHDRAWN = { state: 'withdrawn', text: 'This was withdrawn before anyone answered.' } as const;

function answered(dialog: Dialog, { by, answers }: { by: string; answers: Answers }): Partial<QuestionMark> {
  if (by === UNATTENDED)
    return { state: 'unattended', text: 'Nobody was there, so the agent was told to decide.' };
  const verdict = isAccepted(dialog, answers)
    ? 'accepted the plan, and plan mode is off'
    : 'did not accept the plan';
  const deed = dialog.isPlan ? verdict : answers.length > 0 ? 'answered' : 'chose not to answer';
  return { state: 'answered', by, answers, text: `${by} ${deed}.` };
}
