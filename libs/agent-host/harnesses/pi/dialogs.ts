import { proposal } from '../../observations/gate.js';
import type { DriverPorts } from '../driver.js';
import { GATE_TITLE, RESULT_TITLE } from './extension.js';
import type { Dialog, ToolEnd } from './frames.js';
import { askedBy, PLAN_TOOL, PLANNING_TITLE, responseTo } from './questions.js';

/** Decklog's own extensions speak to the host through dialogs too, and are known by their titles. */
export async function answerDialog(
  { type, id, method, ...dialog }: Dialog,
  { gate, write, transcript, explain }: DriverPorts,
  { isInCommand, planning, aborting }: Record<'isInCommand' | 'planning' | 'aborting', boolean>,
): Promise<void> {
  const reply = (fields: object): void => write({ type: 'extension_ui_response', id, ...fields });
  if (dialog.title?.startsWith(GATE_TITLE)) {
    const { toolCallId, toolName, input } = JSON.parse(dialog.title.slice(GATE_TITLE.length)) as ToolEnd & {
      input: unknown;
    };
    await gate.ask({
      id,
      call: { id: toolCallId, name: toolName },
      input,
      asked: toolName === PLAN_TOOL ? proposal(input) : undefined,
      reply: (answer) => reply({ value: JSON.stringify(answer) }),
    });
  } else if (dialog.title === PLANNING_TITLE) {
    reply({ value: String(planning) });
  } else if (dialog.title?.startsWith(RESULT_TITLE)) {
    const [call, output] = JSON.parse(dialog.title.slice(RESULT_TITLE.length)) as [string, string];
    reply({ value: explain(call, output) });
  } else if (method === 'notify' && dialog.message && (dialog.notifyType !== 'info' || isInCommand)) {
    // Among these is an MCP server that could not start.
    transcript.addNotice(dialog.message);
  } else if (method === 'confirm' || method === 'select' || method === 'input' || method === 'editor') {
    if (aborting) {
      reply({ cancelled: true });
      return;
    }
    await gate.ask({
      id,
      call: { id, name: 'dialog' },
      input: dialog,
      form: method,
      asked: askedBy({ method, ...dialog }),
      reply: (answer) => reply(responseTo(method, answer)),
    });
    // pi gives a dialog up without a word.
    if (dialog.timeout) setTimeout(() => gate.withdraw((held) => held.id === id), dialog.timeout).unref();
  }
}
