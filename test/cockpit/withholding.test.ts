import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { finishTurn, textFile } from '../e2e/scenes.js';
import { say, writeFile } from '../support/scripted-model.js';
import { Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { Browsers, describeInChromium } from './visitor.js';

const SECRET = 'QZXKWVJ-PMGYTRB';

describeInChromium('a secret that is withheld', () => {
  const stage = new Stage({ flags: ['--no-worker'] });
  const browsers = new Browsers();

  it('leaves every screen that is open', async () => {
    const { admin, server } = stage;
    const git = (...args) =>
      execFileSync('git', ['-c', 'user.name=T', '-c', 'user.email=t@t.test', ...args], {
        cwd: server.workspace,
      });
    git('init', '-q');
    git('commit', '-q', '--allow-empty', '-m', 'Start');
    const title = `Use ${SECRET}`;
    const { conversation: id } = await admin.createConversation({
      seat: 'claude-code',
      workspace: 'main',
      title,
    });
    const session = await admin.attach(id);
    await session.takeOver();
    await admin.switchPolicy(id, 'auto-edit');
    const prompt = stage.model.prompt(
      writeFile(join(server.workspace, 'key.txt'), SECRET),
      say(`Wrote ${SECRET}`),
    );
    await finishTurn(session, prompt, {
      attachments: [await session.upload(textFile(`${SECRET}.txt`, 'Notes'))],
    });
    await session.createDraft(`Again ${SECRET}`);
    const build = admin.report({ capability: 'build', title: 'A build' });
    build.log(`Logged ${SECRET}`);
    await build.complete({});
    const task = await admin.submitTask({ title: 'A task', prompt: `Rotate ${SECRET}`, kind: 'api' });

    const screens = {
      [`/conversations/${id}`]: `${SECRET}.txt`,
      [`/conversations/${id}/changes`]: 'key.txt',
      '/search?q=Wrote': 'Wrote',
      [`/audit/replay/conversation-${id}`]: 'Wrote',
      '/usage': title,
      [`/executions/${build.id}`]: 'Logged',
      [`/tasks/${task.id}`]: 'Rotate',
    };
    const context = (await browsers.signIn(admin, '/people')).page.context();
    const pages = [];
    for (const [path, landmark] of Object.entries(screens)) {
      const page = await context.newPage();
      await page.goto(`${server.url}/cockpit${path}`);
      await page.getByRole('main').getByText(landmark).first().waitFor();
      await until(
        async () => (await page.getByRole('main').innerHTML()).includes(SECRET),
        `${path} to show it`,
      );
      pages.push({ page, path, landmark: landmark.replace(SECRET, '[withheld]') });
    }

    await admin.audit.withhold(SECRET);
    for (const { page, path, landmark } of pages) {
      await until(async () => !(await page.content()).includes(SECRET), `${path} to drop it`, 20_000);
      await page.getByRole('main').getByText(landmark).first().waitFor();
      expect(await page.content()).not.toContain(SECRET);
    }
    expect(await pages[0].page.getByRole('textbox', { name: 'Prompt' }).inputValue()).toBe(
      'Again [withheld]',
    );
  });
});
