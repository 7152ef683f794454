import { Readable } from 'node:stream';
import fc from 'fast-check';
import { ObservationSchema } from '../../libs/contracts/link/observations.js';
import { requireValid } from '../../libs/contracts/validation.js';
import { ClaudeDriver } from '../../libs/agent-host/harnesses/claude-code/driver.js';
import { readJsonLines } from '../../libs/agent-host/json-lines.js';
import { PiDriver } from '../../libs/agent-host/harnesses/pi/driver.js';
import { ENTRIES_STATUS, GATE_TITLE } from '../../libs/agent-host/harnesses/pi/extension.js';
import { SecretMask } from '../../libs/agent-host/observations/secret-mask.js';
import { Transcript } from '../../libs/agent-host/observations/transcript.js';
import { FrameGuard } from '../../libs/agent-host/runs/harness-process.js';
import { Gate } from '../../libs/agent-host/observations/gate.js';
import { runs, withDamage, withOtherValues } from './mutations.js';

const SECRET = 'sk-not-for-the-log';
const text = { type: 'text', text: `The key is ${SECRET}.` };
const input = { command: 'ls' };
const tool = { toolCallId: 'a', toolName: 'bash' };
const usage = { input: 1, output: 1, cacheRead: 0, cacheWrite: 0, cost: { total: 0.1 } };
const dialog = { type: 'extension_ui_request', id: 'q' };
const PI = [
  { type: 'agent_start' },
  { type: 'auto_retry_start', attempt: 1, maxAttempts: 3, delayMs: 2000, errorMessage: 'Overloaded' },
  {
    type: 'message_update',
    assistantMessageEvent: { type: 'text_delta', contentIndex: 0, delta: text.text },
  },
  {
    type: 'message_end',
    message: {
      role: 'assistant',
      content: [
        text,
        { type: 'thinking', thinking: 'Hm' },
        { type: 'toolCall', id: 'a', name: 'bash', arguments: input },
      ],
      ...{ model: 'model', usage, stopReason: 'toolUse', timestamp: 1 },
    },
  },
  { type: 'tool_execution_start', ...tool },
  { ...dialog, method: 'input', title: GATE_TITLE + JSON.stringify({ ...tool, input }) },
  { type: 'tool_execution_update', ...tool, partialResult: { content: [text] } },
  { type: 'tool_execution_end', ...tool, result: { content: [text] }, isError: false, durationMs: 1 },
  { ...dialog, method: 'notify', message: 'A server is down', notifyType: 'error' },
  { ...dialog, statusKey: ENTRIES_STATUS, statusText: '[{"id":"e","role":"assistant","timestamp":1}]' },
  { type: 'compaction_end', reason: 'threshold', result: { summary: 'In short', usage } },
  { type: 'agent_settled', aborted: false },
];

const streamed = (event: object) => ({ type: 'stream_event', event });
const counts = { inputTokens: 1, outputTokens: 1, cacheReadInputTokens: 0, cacheCreationInputTokens: 0 };
const CLAUDE = [
  { type: 'system', subtype: 'init', mcp_servers: [{ name: 'notes', status: 'failed' }] },
  {
    type: 'system',
    subtype: 'api_retry',
    retry_delay_ms: 500,
    attempt: 1,
    max_retries: 3,
    error: 'overloaded',
    error_status: 529,
  },
  streamed({ type: 'message_start' }),
  streamed({ type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } }),
  streamed({ type: 'content_block_delta', index: 0, delta: { text: text.text } }),
  {
    type: 'assistant',
    uuid: 'u1',
    message: { content: [text, { type: 'tool_use', id: 'a', name: 'Bash', input }] },
  },
  {
    type: 'control_request',
    request_id: 'q',
    request: {
      subtype: 'can_use_tool',
      tool_name: 'Bash',
      tool_use_id: 'a',
      input,
      permission_suggestions: [{ type: 'addRules' }],
    },
  },
  streamed({ type: 'message_stop' }),
  {
    type: 'user',
    uuid: 'u2',
    message: { content: [{ type: 'tool_result', tool_use_id: 'a', content: [text], is_error: false }] },
  },
  { type: 'system', subtype: 'compact_boundary', uuid: 'u3' },
  { type: 'user', uuid: 'u4', isSynthetic: true, message: { content: 'In short' } },
  {
    type: 'result',
    is_error: false,
    terminal_reason: 'completed',
    modelUsage: { model: { ...counts, costUSD: 0.1 } },
  },
  { type: 'system', subtype: 'session_state_changed', state: 'idle' },
];

/** Reads as a run does: until a frame fails, and then it closes the open messages. */
async function follow(Driver, output: string) {
  const observations = [];
  const guard = new FrameGuard((observation) => observations.push(observation));
  const { emit } = guard;
  const mask = new SecretMask([SECRET]);
  const transcript = new Transcript(emit, mask);
  const gate = new Gate(emit, transcript, mask, async () => ({}));
  const turn = {
    isAcknowledged: true,
    started() {},
    beganAlone() {},
    takenUp() {},
    settled: () => transcript.abandonOpenMessages(),
  };
  const written = [];
  const driver = new Driver({
    model: 'model',
    write: (frame) => written.push(frame),
    emit,
    transcript,
    gate,
    turn,
  });
  let fault: string | undefined;
  try {
    for await (const line of readJsonLines(Readable.from([Buffer.from(output)]))) {
      if ('value' in line) await guard.pass(line.value, driver);
      // A question reaches the gate only once the usage has been read.
      for (const { request_id } of written.splice(0).filter(({ type }) => type === 'control_request'))
        await guard.pass({ type: 'control_response', response: { subtype: 'success', request_id } }, driver);
    }
  } catch (error) {
    fault = error.message;
  }
  transcript.abandonOpenMessages();
  return { observations, fault };
}

describe.each([
  ['pi', PiDriver, PI],
  ['Claude Code', ClaudeDriver, CLAUDE],
])('the frames of %s', (_name, Driver, frames) => {
  const intact = frames.map((frame) => JSON.stringify(frame)).join('\n');

  it('are followed to the end while they are intact', async () => {
    const { observations, fault } = await follow(Driver, intact);
    expect(fault).toBeUndefined();
    expect(observations.map(({ type }) => type)).toEqual(
      expect.arrayContaining(['text-streamed', 'decision-requested', 'tool-ended', 'usage-measured']),
    );
  });

  it('give the log nothing malformed and no secret, whatever is in them', async () => {
    const outputs = fc.oneof(
      withOtherValues(frames).map((lines) => lines.join('\n')),
      withDamage(intact),
    );
    const isFitToStore = fc.asyncProperty(outputs, async (output) => {
      const stored = JSON.stringify((await follow(Driver, output)).observations);
      for (const observation of JSON.parse(stored))
        requireValid(ObservationSchema, observation, 'observation');
      expect(stored).not.toContain(SECRET);
    });
    await fc.assert(isFitToStore, runs(500));
  });

  it('end the run with the cause when a field has the wrong type, or the nesting is past the limit', async () => {
    const mistyped = intact.replace(/"(total|costUSD)":0.1/, '"$1":"free"');
    expect((await follow(Driver, mistyped)).fault).toContain('usage-measured.usage.costUsd');
    const nested = (depth) =>
      intact.replaceAll('"command":"ls"', `"a":${'['.repeat(depth)}${']'.repeat(depth)}`);
    expect((await follow(Driver, nested(990))).fault).toBeUndefined();
    expect((await follow(Driver, nested(100_000))).fault).toContain('nested more than 1000 levels');
  });
});
