export const GATE_TITLE = 'decklog-gate:';
export const ENTRIES_STATUS = 'decklog-entries';

/**
 * Runs inside pi. It is the gate, since pi asks no permission by itself, and it reports the ids of session
 * entries, which pi's live events lack. Without the abort signal an open dialog would make `abort` hang.
 */
export const extensionSource = (workspace: string): string => `
import { realpathSync } from 'node:fs';

export default function (pi) {
  pi.on('tool_call', async ({ toolCallId, toolName, input }, { ui, signal }) => {
    const title = '${GATE_TITLE}' + JSON.stringify({ toolCallId, toolName, input });
    const answer = await ui.input(title, '', { signal });
    const { allow, reason } = answer ? JSON.parse(answer) : { reason: 'The approval was cancelled.' };
    if (allow !== true) return { block: true, reason };
  });

  let reported = 0;
  pi.on('session_start', (_, { cwd, sessionManager }) => {
    // pi works in the folder that its history names, while calls are judged against the workspace.
    if (realpathSync(cwd) !== realpathSync(${JSON.stringify(workspace)})) {
      console.error('The history belongs to another folder. Reset the session.');
      process.exit(1);
    }
    reported = sessionManager.getEntries().length;
  });
  function reportEntries(_, { ui, sessionManager }) {
    const fresh = sessionManager.getEntries().slice(reported);
    reported += fresh.length;
    const entries = fresh.map(({ id, type, message: { role = type, timestamp, toolCallId } = {} }) => (
      { id, role, toolCallId, timestamp }
    ));
    ui.setStatus('${ENTRIES_STATUS}', JSON.stringify(entries));
  }
  pi.on('turn_end', reportEntries);
  pi.on('agent_settled', reportEntries);
}
`;
