import { askAboutPaint, background, listTodos, subagent } from '../support/agent-steps.js';
import { callTool, say, shell } from '../support/scripted-model.js';
import { Stage } from '../support/stage.js';
import { PHONE } from './chromium.js';
import { Browsers, describeInChromium } from './visitor.js';

describeInChromium("an agent's questions, plans and subagents in the cockpit", () => {
  const stage = new Stage({ config: 'seats: { claude-code: { policy: sandboxed }, pi: {} }' });
  const browsers = new Browsers();
  const visit = async (seat) => {
    const { id, owner } = await stage.conversation(seat);
    const visitor = await browsers.signIn(owner, `/conversations/${id}`, PHONE);
    await visitor.press('Continue here');
    return visitor;
  };
  const pressOnceArmed = (visitor, name) =>
    visitor.button(name).and(visitor.page.locator(':not([aria-disabled])')).click();

  it('nests a subagent, draws a to-do list, and takes answers', async () => {
    const { model } = stage;
    const visitor = await visit('claude-code');
    const { page } = visitor;
    const scout = subagent(model, 'Scout the house', false, shell('ls'), say('It has **two** doors.'));
    await visitor.send(model.prompt(listTodos, scout, background('sleep 600'), askAboutPaint));
    const [walls, doors] = ['Walls?', 'Doors?'].map((name) => page.getByRole('group', { name }));
    for (const name of ['Red', 'Blue']) await walls.getByRole('checkbox', { name }).check();
    await doors.getByRole('textbox').fill('Oak');
    await visitor.inspect('question');
    await pressOnceArmed(visitor, 'Answer');
    await visitor.sees('Work goes on in the background.');
    await page.reload();
    await visitor.sees('Red, Blue');
    await visitor.sees(
      'It has two doors.',
      page.locator('.tool').getByRole('article', { name: 'Subagent' }).last(),
    );
    await page.getByRole('list', { name: 'To do' }).scrollIntoViewIfNeeded();
    await visitor.inspect('subagent');
    await visitor.press('Interrupt');
    await visitor.sees('Cut off');
  });

  it('shows a plan as Markdown, and goes on when it is accepted', async () => {
    const visitor = await visit('pi');
    await visitor.choose('Policy: ask', 'Plan first');
    await visitor.sees('switched plan mode on');
    await visitor.send(
      stage.model.prompt(callTool('propose_plan', { plan: '## Steps\n1. Sand\n2. Paint `it`' })),
    );
    await visitor.page.getByRole('heading', { name: 'Steps' }).waitFor();
    await visitor.inspect('plan');
    await pressOnceArmed(visitor, 'Accept the plan');
    await visitor.sees('accepted the plan');
    await visitor.button('Policy: ask').waitFor();
  });
});
