import type { Stop } from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import { closePendingDecisions } from '../approvals/approvals.js';
import type { Conversation } from '../conversation.js';
import type { ConversationEvent } from '../events.js';
import { notice } from '../messages/messages.js';
import { effectReport } from '../stops/effect-report.js';

export function noteHostAway(context: CommandContext): ConversationEvent[] {
  const text =
    "The agent's host is not connected. Until it is back, prompts wait and no tool call is approved.";
  return [{ type: 'host-disconnected' }, ...notice(text, context)];
}

/** What the agent did meanwhile is in the log by now. */
export function noteHostBack(context: CommandContext): ConversationEvent[] {
  return [...notice("The agent's host is back.", context), { type: 'host-reconnected' }];
}

/** The agent may be working still, so its turn stays open for what the host has yet to report. */
export function strandStop(
  conversation: Conversation,
  stop: Stop,
  context: CommandContext,
): ConversationEvent[] {
  return [
    ...(stop.mode === 'force-stop' ? closePendingDecisions(conversation, 'unknown', context) : []),
    { type: 'stop-stranded', stop: stop.id, effects: effectReport(conversation, stop, context) },
  ];
}
