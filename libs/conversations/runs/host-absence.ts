import { closePendingDecisions } from '../approvals/approvals.js';
import type { Stop } from '../../contracts/index.js';
import type { Conversation, Moment } from '../conversation.js';
import type { Fact } from '../facts.js';
import { notice } from '../messages/messages.js';
import { effectReport } from '../stops/effect-report.js';

export function noteHostAway(moment: Moment): Fact[] {
  const text =
    "The agent's host is not connected. Until it is back, prompts wait and no tool call is approved.";
  return [{ type: 'host-disconnected' }, ...notice(text, moment)];
}

/** What the agent did meanwhile is in the log by now. */
export function noteHostBack(moment: Moment): Fact[] {
  return [...notice("The agent's host is back.", moment), { type: 'host-reconnected' }];
}

/** The agent may be working still, so its turn stays open for what the host has yet to report. */
export function strandStop(conversation: Conversation, stop: Stop, moment: Moment): Fact[] {
  return [
    ...(stop.mode === 'force-stop' ? closePendingDecisions(conversation, 'unknown', moment) : []),
    { type: 'stop-stranded', stop: stop.id, effects: effectReport(conversation, stop, moment) },
  ];
}
