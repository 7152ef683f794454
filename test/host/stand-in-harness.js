// Speaks just enough of Claude Code's protocol to do what the real program cannot be made to do.
import { createInterface } from 'node:readline';

const send = (frame) => process.stdout.write(`${JSON.stringify(frame)}\n`);
const say = (text, uuid) => {
  send({ type: 'stream_event', event: { type: 'message_start' } });
  send({ type: 'assistant', uuid, message: { content: [{ type: 'text', text }] } });
};
function settle() {
  send({ type: 'result', is_error: false });
  send({ type: 'system', subtype: 'session_state_changed', state: 'idle' });
}

const behaviours = {
  flood() {
    for (let n = 0; n < 2000; n += 1) say(String(n), `entry-${n}`);
    settle();
  },
  garble() {
    process.stdout.write(`not json ${process.env.SEAT_TOKEN}\n`);
    settle();
  },
  baffle: () => send({ type: 'stream_event' }),
  hoard() {
    send({ type: 'command_lifecycle', command_uuid: 'hidden-input', state: 'queued' });
    settle();
  },
  ask() {
    const request = {
      subtype: 'can_use_tool',
      tool_name: 'AskUserQuestion',
      requires_user_interaction: true,
    };
    send({ type: 'control_request', request_id: 'question', request });
  },
};

createInterface({ input: process.stdin }).on('line', (line) => {
  const frame = JSON.parse(line);
  if (frame.type === 'control_request') {
    send({ type: 'control_response', response: { subtype: 'success', request_id: frame.request_id } });
  } else if (frame.type === 'control_response') {
    say(frame.response.response.behavior, 'entry');
    settle();
  } else {
    for (const state of ['queued', 'started'])
      send({ type: 'command_lifecycle', command_uuid: frame.uuid, state });
    behaviours[frame.message.content[0].text]();
  }
});
