import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { FileImporter } from '../../apps/cli/import/file-importer.js';
import { History } from '../imports/histories.js';
import { say } from '../support/scripted-model.js';
import { Stage } from '../support/stage.js';
import { PHONE } from './chromium.js';
import { Browsers, describeInChromium } from './visitor.js';

describeInChromium('an import in the cockpit', () => {
  const stage = new Stage();
  const browsers = new Browsers();

  it('lists the latest hundred, and finds, opens and follows the older ones', async () => {
    const owner = await stage.person();
    const importer = new FileImporter(owner.imports);
    for (let count = 0; count < 102; count += 1) {
      const file = join(stage.server.home, `${count}.jsonl`);
      writeFileSync(file, new History('pi').prompt('Hello').reply('Done.').text);
      await importer.import({ file, isNamed: true }, () => undefined);
    }
    const { nextCursor } = await owner.listConversations({ order: 'activity', limit: 100 });
    const [older] = (await owner.listConversations({ order: 'activity', cursor: nextCursor })).items;
    await owner.updateConversation(older.conversation, { title: 'Unlisted' });

    const desk = await browsers.signIn(owner, `/conversations/${older.conversation}`);
    const list = desk.page.locator('.conversation-list');
    await desk.sees('Unlisted', desk.page.getByRole('main'));
    await desk.inspect('older');
    await desk.press('Show older');
    await desk.button('Show older').waitFor({ state: 'detached' });
    await desk.labelled('Find a conversation').fill('unlisted');
    await desk.sees('Unlisted', list);
    await owner.updateConversation(older.conversation, { title: 'Still unlisted' });
    await desk.sees('Still unlisted', list);
    await desk.sees('Still unlisted', desk.page.getByRole('main'));
  });

  it('shows its branches and subagents, and continues the branch that is shown', async () => {
    const owner = await stage.person();
    const history = new History('claude-code').prompt('Look at the door');
    history
      .reply(history.call('toolu_1', 'screenshot door'))
      .result('toolu_1', 'Taken.', history.image())
      .reply('It is bare wood.');
    const fork = history.tip;
    history
      .prompt('Paint it red')
      .reply('It is red.')
      .from(fork)
      .prompt('Paint it blue')
      .reply('It is blue.');
    const subagent = new History('claude-code', {
      isSidechain: true,
      agentId: 'a1',
      sessionId: history.session,
    });
    const importer = new FileImporter(owner.imports);
    const send = ({ text }, name) => {
      const file = join(stage.server.home, name);
      writeFileSync(file, text);
      return importer.import({ file, isNamed: true }, () => undefined);
    };
    const { conversation } = await send(history, 'door.jsonl');
    await send(subagent.prompt('Find paint').reply('In the shed.'), 'agent-a1.jsonl');

    const phone = await browsers.signIn(owner, `/conversations/${conversation}?branch=main`, PHONE);
    await phone.sees('It is red.');
    await phone.choose('Subagents (1)', 'Subagent: Find paint');
    await phone.sees('In the shed.');
    await phone.press('Parent conversation');
    await phone.sees('It is blue.');
    await phone.inspect('import');

    const desk = await browsers.signIn(owner, `/conversations/${conversation}`);
    await desk.sees('It is blue.');
    await desk.page.locator('.thumbnail img').waitFor();
    expect(await desk.composer.count()).toBe(0);
    await desk.labelled('Branch').selectOption('main');
    await desk.sees('It is red.');
    await desk.inspect('import');
    await desk.press('Continue…');
    await desk.labelled('Workspace').waitFor();
    await desk.inspect('continue');
    await desk.press('Continue');
    await desk.send(stage.model.prompt(say('Still red.')));
    await phone.sees('Still red.');
    await phone.sees('It is red.');

    await phone.page.goto(`${stage.server.url}/cockpit/conversations/${conversation}?branch=branch-1`);
    await phone.sees('It is blue.');
    await phone.labelled('Branch').selectOption('main');
    await phone.sees('Still red.');
  });
});
