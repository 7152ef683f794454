import { PLACE, ScriptedHost } from '../compatibility/log/scripted-host.js';
import { Stage } from '../support/stage.js';
import { until } from '../support/until.js';

const host = new ScriptedHost();
afterAll(() => host.leave());
const stage = new Stage({ flags: ['--no-host'] });
beforeAll(async () => host.join(stage.server, (await stage.person('host')).token));

it("tells the host whenever a person begins or ceases to watch, and takes a task's worker for none", async () => {
  const ada = await stage.person();
  const task = await ada.submitTask({ ...PLACE, title: 'Work', prompt: 'Do it.', isolation: 'shared' });
  const [{ conversation }] = await until(async () => {
    const { items } = await ada.listConversations();
    return items.length > 0 && items;
  });
  const agent = await until(() => host.agentOf(conversation));
  await agent.beginTurn();
  expect(agent.watched).toBe(false);

  for (let visits = 0; visits < 2; visits += 1) {
    const session = await ada.attach(conversation);
    await until(() => agent.watched);
    session.close();
    await until(() => agent.watched === false);
  }
  await ada.cancelTask(task.id);
});
