// Speaks just enough of pi's protocol to make a long history quickly. The prompt "FROM TO" gets those rounds.
import { createInterface } from 'node:readline';

const send = (frame) => process.stdout.write(`${JSON.stringify(frame)}\n`);
const usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, cost: { total: 0 } };
const say = (...content) =>
  send({
    type: 'message_end',
    message: { role: 'assistant', content, model: 'talkative', usage, stopReason: 'stop' },
  });

/** Three entries: prose with a call, its result, and a list with code. */
function round(number) {
  const call = { toolCallId: `call-${number}`, toolName: 'bash' };
  const prose = 'The **retry loop** reads `delay` before it is set, so I will look at its callers. ';
  const code =
    '```ts\nfor (const attempt of attempts) {\n  await sleep(100 * 2 ** attempt); // back off\n}\n```';
  say(
    { type: 'text', text: prose.repeat(1 + (number % 5)) },
    {
      type: 'toolCall',
      id: call.toolCallId,
      name: 'bash',
      arguments: { command: `grep -rn delay src/${number}` },
    },
  );
  send({ type: 'tool_execution_start', ...call });
  const content = [{ type: 'text', text: 'src/retry.ts:12: const delay = 0;\n'.repeat(20) }];
  send({ type: 'tool_execution_end', ...call, result: { content }, isError: false, durationMs: 1 });
  say({
    type: 'text',
    text: `- One caller waits.\n- The other does not.\n\n${code}\n\nEnd of round ${number}.`,
  });
}

createInterface({ input: process.stdin }).on('line', (line) => {
  const { type, id, message } = JSON.parse(line);
  send({ type: 'response', id, success: true, data: { pendingMessageCount: 0 } });
  if (type !== 'prompt') return;
  const [from, to] = message.split(' ').map(Number);
  send({ type: 'agent_start' });
  for (let number = from; number <= to; number += 1) round(number);
  send({ type: 'agent_settled', aborted: false });
});
