import type { Observation } from '../../contracts/index.js';
import { ClaudeDriver } from '../harnesses/claude-code/driver.js';
import { Gate } from '../observations/gate.js';
import { SecretMask } from '../observations/secret-mask.js';
import { Transcript } from '../observations/transcript.js';
import { Turns } from './turns.js';

const system = (subtype, fields = {}) => ({ type: 'system', subtype, ...fields });
const [running, idle] = ['running', 'idle'].map((state) => system('session_state_changed', { state }));
const result = { type: 'result', is_error: false };

/** The real program cannot be made to begin its own turn in the instant after a prompt is written. */
it.each([
  ['straight after it', [result]],
  ['once the harness is idle', [result, idle, running]],
])(
  "runs a prompt that an agent's own turn overtook %s, each between its own snapshots",
  async (_, between) => {
    const [steps, written] = [[], []];
    const emit = (seen: Observation) => 'item' in seen && steps.push(`${seen.type} ${seen.item.slice(0, 4)}`);
    const mask = new SecretMask([]);
    const transcript = new Transcript(emit, mask);
    const gate = new Gate(emit, transcript, mask, async () => ({}));
    const checkout = {
      beginTurn: async (item) => steps.push(`before ${item.slice(0, 4)}`),
      beginTurnMeanwhile: (item) => checkout.beginTurn(item),
      endTurn: async () => steps.push('after'),
    };
    const ports = {
      emit,
      transcript,
      gate,
      checkout,
      write: (frame) => written.push(frame),
      scrub: String,
      measure: () => new Promise(() => {}),
    } as never;
    const turn = new Turns({
      ...ports,
      driver: async () => driver,
      compose: async () => ({ text: 'Hi', images: [] }),
    });
    const driver = new ClaudeDriver({ ...ports, turn });

    await turn.begin({ type: 'prompt', item: 'mine', nativeRequest: 'mine', text: 'Hi', attachments: [] });
    const command = (state) => ({ type: 'command_lifecycle', command_uuid: written.at(-1).uuid, state });
    const [queued, started, completed] = ['queued', 'started', 'completed'].map(command);
    for (const frame of [
      running,
      system('init'),
      queued,
      ...between,
      started,
      system('init'),
      result,
      completed,
      idle,
    ])
      await driver.receive(frame);
    turn.reportEnd();

    expect(steps.slice(1)).toEqual([
      ...['own-turn-started turn', 'before turn', 'after', 'own-turn-ended turn'],
      ...['before mine', 'prompt-acknowledged mine', 'turn-started mine', 'after', 'turn-settled mine'],
    ]);
  },
);

it.each([
  ['a plain prompt', {}, ['meanwhile', 'prompt']],
  ['a command or an @path', { asCommand: true }, ['snapshot', 'prompt']],
  ['a trusted workspace', { isTrusted: true }, ['snapshot', 'prompt']],
])(
  'waits for the opening snapshot only if files can be reached with no call: %s',
  async (_, given, order) => {
    const steps = [];
    const turns = new Turns({
      ...given,
      checkout: {
        beginTurn: () => Promise.resolve().then(() => steps.push('snapshot')),
        beginTurnMeanwhile: () => steps.push('meanwhile'),
      },
      driver: async () => ({ setPlanning() {}, prompt: () => steps.push('prompt') }),
      compose: async () => given,
    } as never);
    await turns.begin({ type: 'prompt', item: 'mine', nativeRequest: 'mine', text: 'Hi', attachments: [] });
    expect(steps).toEqual(order);
  },
);
