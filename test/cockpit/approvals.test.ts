import { AskingHost, command, connection } from '../approvals/asking-host.js';
import { Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { PHONE } from './chromium.js';
import { Browsers, describeInChromium } from './visitor.js';

describeInChromium('approvals on a phone', () => {
  const host = new AskingHost();
  afterAll(() => host.leave());
  const stage = new Stage({ flags: ['--no-host'] });
  const browsers = new Browsers();
  beforeAll(() => host.joinAt(stage));

  async function inControl(prepare: (asker) => Promise<unknown> = async () => {}) {
    const asker = await host.asker(await stage.person());
    await prepare(asker);
    const phone = await browsers.signIn(asker.owner, `/conversations/${asker.id}`, PHONE);
    await phone.press('Continue here');
    return { asker, phone };
  }

  it('names a host while no turn runs, allows it always, and revokes that', async () => {
    const { asker, phone } = await inControl();
    const asked = asker.ask(connection('example.com'));
    await phone.sees('The agent wants to connect to example.com:443');
    await phone.inspect('network-approval');
    await phone.press('Always allow…');
    await phone.labelled('Where').selectOption('workspace');
    await phone.inspect('always-allow');
    await phone.press('Always allow');
    await phone.sees('chose to always allow connections to example.com:443 in the workspace main');

    await phone.choose('More', 'Always allowed');
    await phone.sees('A host, in the whole workspace main');
    await phone.inspect('always-allowed');
    await phone.press('Revoke');
    await phone.sees('Nothing is always allowed');
    await until(() => asker.answers(asked).join() === 'true,false');
  });

  it('warns that a write replaces a file', async () => {
    const { asker, phone } = await inControl();
    asker.ask({ tool: 'write', arguments: { path: 'notes.txt', content: 'new' }, replacesFile: true });
    await phone.sees('This file exists.');
    expect(await phone.button('Always allow…').count()).toBe(0);
  });

  it('gives a long approval its room above three returned prompts', async () => {
    const { asker, phone } = await inControl(async ({ id, owner, session, agent }) => {
      await session.send('Work.');
      await agent.beginTurn();
      for (const text of ['One', 'Two', 'Three']) await session.send(text);
      await (await owner.attach(id)).takeOver();
    });
    await phone.sees('Three');
    asker.ask(command(Array.from({ length: 30 }, (_, line) => `echo ${line}`).join('\n')));
    await phone.button('Allow once').waitFor();
    await phone.inspect('long-approval');
    const text = (await phone.labelled('What will run').boundingBox())!;
    const button = (await phone.button('Allow once').boundingBox())!;
    const dock = (await phone.page.locator('.dock').boundingBox())!;
    expect(text.height).toBeGreaterThan(300);
    expect(text.y).toBeGreaterThan(dock.y);
    expect(button.y).toBeGreaterThan(text.y + text.height);
    expect(button.y + button.height).toBeLessThan(dock.y + dock.height);
  });
});
