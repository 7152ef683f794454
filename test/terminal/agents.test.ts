import { askAboutPaint, background, listTodos, subagent, WOKEN } from '../support/agent-steps.js';
import { callTool, say, shell, together } from '../support/scripted-model.js';
import { payload, TaskStage } from '../tasks/task-stage.js';
import { decklog, environmentOf } from './command-line.js';
import { KEYS, pseudoTerminals } from './pseudo-terminal.js';

const { enter } = KEYS;
const stage = new TaskStage({ config: 'seats: { claude-code: { policy: sandboxed } }' });
const open = pseudoTerminals();

it('shows to-do lists and subagents in attach, and takes answers and the verdict on a plan', async () => {
  const { model } = stage;
  const env = environmentOf(stage, await stage.person());
  const id = (await decklog(env, ['new', '--plan'])).stdout.trim();
  const terminal = open(env, ['attach', id]);
  await terminal.shows('you have control');
  const scouts = ['North', 'South'].map((name) =>
    subagent(model, name, false, shell('ls'), say(`${name} is dry.`)),
  );
  const prompt = model.prompt(listTodos, together(...scouts), askAboutPaint, callTool('ExitPlanMode', {}));
  terminal.type(prompt, enter);
  await terminal.shows(/1 of 2\)\n│ Walls\?\n│ 1\. Red[^]*Type numbers/);
  terminal.type('1,2', enter);
  await terminal.shows(/Doors\?[^]*Type a number/);
  terminal.type('Oak', enter);
  await terminal.shows('y accepts');
  terminal.type('y', enter);
  await terminal.shows(/accepted the plan[^]*─ Idle/);
  expect(model.requestsFor(prompt).at(-1).toolResults.join()).toContain('"Red, Blue", "Doors?"="Oak"');
  expect(terminal.text).toContain('✓ Measure\n  ▸ Sand\n  ☐ Paint');
  expect(terminal.text).toMatch(/┌ Agent North\n( {2}│.*\n)* {2}│ North is dry/);
});

it('tells a task to decide for itself, and waits for the turn that its background work starts', async () => {
  stage.model.on(WOKEN, say(payload()));
  const prompt = stage.model.prompt(askAboutPaint, background('sleep 1'), say('Waiting for the build.'));
  const { id } = await stage.submit({ seat: 'claude-code', prompt });
  expect(await stage.ended(id)).toMatchObject({ state: 'completed', attempts: [{}] });
  expect(stage.model.requestsFor(prompt).at(-1).toolResults[0]).toContain('Decide for yourself');
});
