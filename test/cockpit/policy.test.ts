import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { DUMMY_KEY } from '../support/harnesses.js';
import { say, writeFile } from '../support/scripted-model.js';
import { Stage } from '../support/stage.js';
import { PHONE } from './chromium.js';
import { Browsers, describeInChromium } from './visitor.js';

describeInChromium("a conversation's policy and context in the cockpit", () => {
  const stage = new Stage({
    config: JSON.stringify({
      seats: {
        'claude-code': {
          policy: { modes: ['ask', 'auto-edit', 'sandboxed'] },
          thinking: 'high',
          skills: [resolve('test/seats/haiku')],
        },
      },
    }),
  });
  const browsers = new Browsers();

  it('are for the controller to change, and for everyone to see', async () => {
    const { id, owner } = await stage.conversation('claude-code');
    const { person } = await stage.join(id);
    const controller = await browsers.signIn(owner, `/conversations/${id}`);
    const watcher = await browsers.signIn(person, `/conversations/${id}`, PHONE);
    await controller.press('Continue here');

    await controller.choose('Policy: ask', 'Edits freely, asks before commands');
    await watcher.sees('switched the policy from ask to auto-edit');
    await watcher.press('Policy: auto-edit');
    await watcher.sees('You do not have control.', watcher.page.getByRole('menu'));
    await watcher.sees(/^sandboxed: .*shut in its workspace/, watcher.page.getByRole('menu'));
    await watcher.inspect('policy');

    const file = join(stage.server.workspace, 'unasked');
    await controller.send(stage.model.prompt(writeFile(file, ''), say(`Done with ${DUMMY_KEY}.`)));
    await controller.sees('Done with [masked].');
    await controller.sees('Idle', controller.page.locator('.screen-head'));
    expect(existsSync(file)).toBe(true);

    await controller.choose('More', 'Compact context');
    await controller.sees('The agent summarised what came before');
    await controller.inspect('compacted');

    await controller.go('/');
    await controller.sees('haiku', controller.page.getByRole('article', { name: 'claude-code' }));
    await controller.inspect('seat');
  });
});
