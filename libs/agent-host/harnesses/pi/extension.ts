export const GATE_TITLE = 'decklog-gate:';
export const RESULT_TITLE = 'decklog-result:';
export const ENTRIES_STATUS = 'decklog-entries';

/**
 * Runs inside pi. It is the gate, since pi asks no permission by itself. It adds the sandbox's reasons to a
 * tool's result, and reports the ids of session entries, which pi's live events lack.
 * Without the abort signal an open dialog would make `abort` hang.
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

  pi.on('tool_result', async ({ toolCallId, toolName, content, isError }, { ui, signal }) => {
    if (!isError && toolName !== 'bash') return;
    const output = content.map(({ text = '' }) => text).join('');
    const text = await ui.input('${RESULT_TITLE}' + JSON.stringify([toolCallId, output]), '', { signal });
    if (text) return { content: [...content, { type: 'text', text }] };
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

/** Anthropic takes 32 MB and 100 images in a request, and Bedrock and Gemini take 20 MB. Text needs room too. */
const MAX_IMAGE_CHARACTERS = 16_000_000;
const MAX_IMAGES = 100;
const MAX_WAIT_SECONDS = 3600;

/**
 * Runs inside pi, and mends three things in how it speaks to a provider.
 *
 * pi sends every image of a conversation with each request, so one that the provider refuses, or too many, would
 * fail every later prompt. The history is left as it is, and each request is made to fit.
 *
 * pi sends a tool call's arguments back as the model wrote them, and a provider refuses half a surrogate pair.
 *
 * pi's retries pay no heed to `retry-after`. Its other kind, which does, waits without a word to anyone.
 */
export const PROVIDER_EXTENSION = String.raw`
import { setTimeout as sleep } from 'node:timers/promises';

const BASE64_STARTS = { 'image/png': 'iVBORw0KGg', 'image/jpeg': '/9j/', 'image/gif': 'R0lGOD', 'image/webp': 'UklGR' };
const REFUSAL_OF_IMAGES = /\b413\b|\b4(00|15|22)\b.*\b(images?|media)\b/is;
const LEFT_OUT = { type: 'text', text: '[Image left out of this request. Read its file to see it.]' };

export default function (pi) {
  let leftOutBefore = 0;
  pi.on('context', ({ messages }, { ui }) => {
    let [characters, count, leftOut, wasRefused] = [0, 0, 0, false];
    function fit(block) {
      if (block.type !== 'image') return block;
      const mimeType = Object.keys(BASE64_STARTS).find((type) => block.data.startsWith(BASE64_STARTS[type]));
      characters += block.data.length;
      count += 1;
      if (mimeType && !wasRefused && characters <= ${MAX_IMAGE_CHARACTERS} && count <= ${MAX_IMAGES})
        return { ...block, mimeType };
      leftOut += 1;
      return LEFT_OUT;
    }
    for (const message of messages.toReversed()) {
      wasRefused ||= REFUSAL_OF_IMAGES.test(message.errorMessage ?? '');
      if (Array.isArray(message.content)) message.content = message.content.map(fit);
    }
    if (leftOut > leftOutBefore)
      ui.notify('The provider would refuse ' + leftOut + " of this conversation's images, so the model is not shown them. The agent can still read their files.", 'warning');
    leftOutBefore = leftOut;
    return { messages };
  });

  function mend(value) {
    for (const [key, field] of Object.entries(value)) {
      if (typeof field === 'string' && !field.isWellFormed()) value[key] = field.toWellFormed();
      else if (typeof field === 'object' && field !== null && !ArrayBuffer.isView(field)) mend(field);
    }
  }
  pi.on('before_provider_request', ({ payload }) => mend(payload.messages ?? []));

  let notBefore = 0;
  pi.on('after_provider_response', ({ status, headers: { 'retry-after': after } }) => {
    notBefore = status < 400 ? 0 : Date.now() + after * 1000 || Date.parse(after) || 0;
  });
  pi.on('before_provider_request', async (_, { ui, signal }) => {
    const seconds = Math.min(Math.ceil((notBefore - Date.now()) / 1000), ${MAX_WAIT_SECONDS});
    if (seconds <= 0 || !signal) return;
    ui.notify('Waiting ' + seconds + ' s more, as the provider asks.', 'warning');
    await sleep(seconds * 1000, null, { signal }).catch(() => {});
  });
  pi.on('agent_settled', () => void (notBefore = 0));
}
`;
