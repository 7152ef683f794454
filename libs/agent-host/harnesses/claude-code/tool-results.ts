import type { ToolOutcome } from '../../../contracts/index.js';
import type { OpenCall } from '../../observations/open-calls.js';
import type { DriverPorts } from '../adapter.js';
import { contentText } from '../content-text.js';
import type { ToolResultMeta, UserFrame } from './frames.js';

/** Claude Code's own text says that such a call was rejected. */
const INTERRUPTED = 'The call was interrupted while it ran, and may have had effects.';

export function takeToolResults(frame: UserFrame, { transcript, gate }: DriverPorts): void {
  const { uuid, message, tool_result_meta: metas = [], tool_use_result: details } = frame;
  if (typeof message.content === 'string') return;
  const cutShort = typeof details === 'object' && details?.interrupted === true;
  for (const { type, tool_use_id: id = '', content, is_error: isError = false } of message.content) {
    if (type !== 'tool_result') continue;
    const meta = metas.find((candidate) => candidate.id === id);
    const ran = !meta?.non_execution_kind || meta.call_ended === 'stopped_during_run';
    // Of calls that share an id, a denied one can end before an allowed one that was made earlier.
    const call = transcript.calls.find({ id }, ({ allowed }) => allowed === ran);
    gate.withdraw((question) => question.call === call);
    const outcome = cutShort ? 'uncertain' : outcomeOf(call, isError, meta);
    const text = meta?.call_ended === 'stopped_during_run' ? INTERRUPTED : contentText(content);
    transcript.endTool(call, { text, isError, outcome, nativeEntry: uuid });
  }
}

function outcomeOf({ allowed }: OpenCall, isError: boolean, meta?: ToolResultMeta): ToolOutcome {
  if (meta?.call_ended === 'stopped_during_run') return 'uncertain';
  if (meta?.call_ended === 'stopped_before_run' || (isError && !allowed)) return 'not-started';
  return isError && (meta?.call_ended ?? meta?.non_execution_kind) ? 'uncertain' : 'completed';
}
