// Speaks just enough of pi's protocol to do what the real program cannot be made to do.
// A prompt's first word picks the behaviour, and every prompt is noted in the workspace.
import { spawn } from 'node:child_process';
import { appendFileSync, existsSync, writeSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

const flag = (name) => process.argv[process.argv.indexOf(name) + 1];
const send = (frame) => process.stdout.write(`${JSON.stringify(frame)}\n`);
const call = { toolCallId: 'call', toolName: 'bash' };
const usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, cost: { total: 0 } };
const assistant = (content, more) => ({
  type: 'message_end',
  message: { role: 'assistant', content, model: 'stand-in', usage, stopReason: 'stop', ...more },
});
const settled = { type: 'agent_settled', aborted: false };

let onAnswer;
let isDeaf = false;
let pendingMessageCount = 0;

function ask(command) {
  const input = { command };
  send(assistant([{ type: 'toolCall', id: call.toolCallId, name: call.toolName, arguments: input }]));
  send({ type: 'tool_execution_start', ...call });
  const title = `decklog-gate:${JSON.stringify({ ...call, input })}`;
  send({ type: 'extension_ui_request', id: 'question', method: 'input', title });
  return new Promise((resolve) => (onAnswer = resolve));
}

const turns = {
  finish: () => send(settled),
  'ignore-abort': () => (isDeaf = true),
  'hoard-input'() {
    pendingMessageCount = 1;
    send(settled);
  },
  async 'fail-while-asking'(cueFile) {
    void ask('touch asked');
    while (!existsSync(cueFile)) await sleep(10);
    send(assistant([], { stopReason: 'error', errorMessage: 'The model went away.' }));
    send(settled);
  },
  async 'return-repeated'(times, unit) {
    await ask('touch asked');
    const content = [{ type: 'text', text: unit.repeat(Number(times)) }];
    send({ type: 'tool_execution_end', ...call, result: { content }, isError: false, durationMs: 1 });
    send(settled);
  },
  /** A whole turn in a moment. Its tool notes the mark, and leaves a process behind. */
  async work(mark) {
    await ask('touch asked');
    appendFileSync('tools.log', `${mark}\n`);
    spawn('sleep', ['600'], { detached: true, stdio: 'ignore' }).unref();
    send({ type: 'tool_execution_end', ...call, result: { content: [] }, isError: false, durationMs: 1 });
    const text = JSON.stringify({ status: 'completed', summary: 'Noted.', detail: mark });
    for (const delta of text.match(/.{1,20}/g)) {
      send({ type: 'message_update', assistantMessageEvent: { type: 'text_delta', contentIndex: 0, delta } });
      await sleep(10);
    }
    send(assistant([{ type: 'text', text }]));
    send(settled);
  },
  // What a worker tells an agent that is to go on with a task.
  Your: (...words) => turns.work(/the task "(.*?)"/.exec(words.join(' '))[1]),
  async 'say-bytewise'(json) {
    const text = JSON.parse(decodeURIComponent(json));
    const delta = { type: 'text_delta', contentIndex: 0, delta: text };
    const frames = [
      { type: 'message_update', assistantMessageEvent: delta },
      assistant([{ type: 'text', text }]),
      settled,
    ];
    for (const byte of Buffer.from(frames.map((frame) => `${JSON.stringify(frame)}\r\n`).join(''))) {
      writeSync(1, Buffer.of(byte));
      await sleep(1);
    }
  },
};

function takePrompt({ id, message }) {
  appendFileSync('prompts.log', `${message}\n`);
  appendFileSync(flag('--session'), '{"type":"session"}\n');
  const [behaviour, ...words] = message.split(/\s/);
  if (behaviour === 'never-acknowledge') return;
  send({ type: 'response', id, success: behaviour !== 'refuse', error: 'not now' });
  if (behaviour === 'never-start' || behaviour === 'refuse') return;
  send({ type: 'agent_start' });
  turns[behaviour](...words);
}

const hangs = flag('--model').endsWith('hangs') || existsSync(`hang-${flag('--session').split('/').at(-3)}`);

createInterface({ input: process.stdin }).on('line', (line) => {
  const frame = JSON.parse(line);
  if (hangs || isDeaf) return;
  if (frame.type === 'prompt') takePrompt(frame);
  else if (frame.type === 'extension_ui_response') onAnswer();
  else send({ type: 'response', id: frame.id, success: true, data: { pendingMessageCount } });
});
