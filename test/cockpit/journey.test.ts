import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { canRunPi } from '../support/harnesses.js';
import { usualOrAll } from '../support/matrix.js';
import { editFile, hold, say, shell, think, writeFile } from '../support/scripted-model.js';
import { Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { DESKTOP, PHONE } from './chromium.js';
import { Browsers, describeInChromium } from './visitor.js';

const ANSWER = `The retry loop **never backs off**, so a slow server is hit again at once.

\`\`\`ts
const delay = Math.min(100 * 2 ** attempt, 5000); // doubles each time
await sleep(delay);
\`\`\`

| Attempt | Wait |
| --- | --- |
| 1 | 200 ms |
| 2 | 400 ms |

`;

describeInChromium('two people and an agent', () => {
  const stage = new Stage();
  const browsers = new Browsers();

  const onDesktop = { size: 'a desktop', device: DESKTOP, seat: 'claude-code' };
  const onPhone = {
    size: 'a phone',
    device: { ...PHONE, colorScheme: 'dark' as const },
    seat: canRunPi() ? 'pi' : 'claude-code',
  };

  it.each(usualOrAll(onPhone, [onDesktop, onPhone]))(
    'watch, take over, upload, approve, interrupt, force-stop and resume on $size, with $seat',
    async ({ device, seat }) => {
      const { model, server } = stage;
      const [creator, guest] = [await stage.person(), await stage.person('guest')];
      const inWorkspace = (name: string) => join(server.workspace, `${creator.id}-${name}`);

      // A new conversation in two clicks.
      const owner = await browsers.signIn(creator, '', device);
      await owner.sees('Welcome to Decklog');
      await owner.button(`Start ${seat} in main`).waitFor();
      await owner.inspect('first-run');
      await owner.openSidebar();
      await owner.press('New conversation');
      await owner.page.getByRole('radio', { name: new RegExp(`^${seat}`) }).check();
      await owner.inspect('new-conversation');
      await owner.press('Start');
      await owner.sees('Nothing has been said yet');
      await owner.inspect('empty-conversation');

      // Sharing shows in the other's list at once.
      const operator = await browsers.signIn(guest, '', device);
      await operator.sees('Nothing is shared with you yet');
      await owner.press('Share');
      await owner.labelled('Person').selectOption(guest.id);
      await owner.labelled('Role').selectOption('Operator');
      await owner.press('Share');
      await owner.sees(/^Operator, until/);
      await owner.inspect('share');
      await owner.press('Close');
      await operator.page
        .getByRole('main')
        .getByRole('link', { name: `${seat} in main` })
        .click();
      await operator.sees(`${creator.id} has control`);
      await operator.pressBlocked('Send');
      await operator.wasTold('You do not have control.');

      // Both watch an answer stream, and a takeover returns the waiting prompt.
      const midway = hold();
      await owner.send(
        model.on(
          `Why does the ${seat} client flood the server?`,
          think('Look at the loop first.'),
          say(ANSWER, midway, 'That is all.'),
        ),
      );
      await operator.page.locator('strong', { hasText: 'never backs off' }).waitFor();
      await operator.page.locator('.hljs-keyword', { hasText: 'await' }).waitFor();
      await operator.page.getByRole('heading', { level: 1, name: 'flood the server' }).waitFor();
      await owner.send('Then add a test', 'Queue');
      await owner.sees('Then add a test', owner.labelled('Queue'));
      await operator.sees(`A prompt from ${creator.id}`);
      await owner.inspect('streaming');
      await operator.press('Take over');
      await owner.sees(`${guest.id} has control`);
      await owner.sees('Then add a test', owner.labelled('Not sent'));
      midway.release();
      await owner.sees('That is all.');
      await owner.sees(/\$0\.\d\d/);
      await owner.inspect('watching');

      // An upload, and two approvals.
      const file = inWorkspace('retry.ts');
      const picture = await operator.page.screenshot();
      await operator.page
        .locator('input[type=file]')
        .setInputFiles({ name: 'screen.png', mimeType: 'image/png', buffer: picture });
      const fix = model.prompt(
        writeFile(file, 'let n = 0;\nretry();\n'),
        editFile(file, 'let n = 0;\nretry();', 'let n = 0;\nretry(backOff(n));'),
        say('Fixed.'),
      );
      await operator.send(`Fix what this shows. ${fix}`);
      await until(() => owner.page.getByAltText('screen.png').evaluate((image) => image.naturalWidth));
      await owner.sees(guest.id, owner.page.getByRole('article', { name: 'Prompt' }).last());
      await operator.sees('retry();', operator.labelled('What will run'));
      expect(existsSync(file)).toBe(false);
      await owner.pressBlocked('Allow once');
      await operator.press('Allow once');
      await operator.sees('retry(backOff(n));', operator.labelled('What will run').locator('ins'));
      await operator.sees('retry();', operator.labelled('What will run').locator('del'));
      await operator.inspect('approval');
      await operator.press('Allow once');
      await owner.sees('Fixed.');
      expect(readFileSync(file, 'utf8')).toBe('let n = 0;\nretry(backOff(n));\n');
      expect(JSON.stringify(model.requestsFor(fix)[0]?.body)).toContain('"type":"image"');

      // An interrupt.
      await operator.send(model.prompt(say('Going on and on', hold())));
      await operator.sees('Going on and on');
      await operator.press('Interrupt');
      await owner.sees('The agent confirmed that its turn is over');

      // A restart keeps the draft, and "Resume and send" carries on.
      const pidFile = inWorkspace('pid');
      const long = model.prompt(shell(`sh -c 'echo $$ > ${pidFile}; exec sleep 600'`));
      await server.stop();
      await operator.sees('The server is out of reach. Reconnecting');
      await operator.composer.fill(long);
      await operator.inspect('offline');
      await server.restart();
      await operator.sees('Stopped because the server was shut down.');
      await operator.press('Resume and send');
      await operator.press('Allow once');
      const pid = await until(() => existsSync(pidFile) && readFileSync(pidFile, 'utf8'));
      expect(pid).toMatch(/^\d+/);

      // A force-stop, with its proof and the call that it cut off.
      await operator.choose('More', 'Force-stop');
      await operator.sees('Force-stop the agent?');
      await operator.inspect('force-stop');
      await operator.press('Force-stop');
      await owner.sees(/every process of the agent was seen to end, \d+ in all.$/);
      await owner.sees('exec sleep 600', owner.page.getByRole('note').last());
      expect(await owner.button('Latest').count()).toBe(0);
      await owner.press('The proof');
      await owner.sees(/pid \d+\): gone at/);
      await owner.inspect('stopped');

      // The owner resumes, which takes control back, and ends the other's access.
      const last = model.prompt(say('Back at work.'));
      await owner.send(last, 'Resume and send');
      await operator.sees('Back at work.');
      expect(JSON.stringify(model.requestsFor(last)[0]?.body)).toContain('never backs off');
      expect(model.deliveries(long)).toBe(1);
      await owner.press('Send again');
      await operator.sees('Then add a test', operator.labelled('Messages'));
      await owner.press('Share');
      await owner.press('Revoke');
      await owner.press('Revoke');
      await operator.sees('Your access has ended');
      await operator.inspect('revoked');
    },
    300_000,
  );
});
