import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { usualOrAll } from '../support/matrix.js';
import { hold, say, shell } from '../support/scripted-model.js';
import { Stage } from '../support/stage.js';
import { DONE, NightStage } from '../tasks/night-stage.js';
import { DESKTOP, PHONE } from './chromium.js';
import { Browsers, describeInChromium } from './visitor.js';

const DEVICES = [
  { size: 'a desktop', device: { ...DESKTOP, colorScheme: 'dark' as const } },
  { size: 'a phone', device: PHONE },
];

describeInChromium('long work in the cockpit', () => {
  const stage = new Stage();
  const browsers = new Browsers();

  it.each(usualOrAll(DEVICES[0], DEVICES))(
    'follows an execution live and cancels it, on $size',
    async ({ size, device }) => {
      const member = await stage.person();
      const visitor = await browsers.signIn(member, '/executions', device);
      await visitor.labelled('State').selectOption('Working');
      await visitor.sees('No execution is in that state');
      await visitor.inspect('no-executions');

      const title = `Build the release for ${size}`;
      const build = member.report({
        capability: 'release.build',
        title,
        cancellable: true,
        input: { tag: 'v2' },
      });
      await build.step('install', 'Install packages', () => undefined);
      build.startStep('lint', 'Lint');
      build.completeStep('lint', false, '2 warnings are treated as errors');
      build.startStep('compile', 'Compile');
      build.progress({ current: 3, total: 8, message: 'Compiling modules' });
      build.diagnostic({
        severity: 'warning',
        code: 'slow_module',
        summary: 'One module is slow',
        suggestion: 'Split it.',
      });
      for (let line = 1; line <= 2000; line += 1) build.log(`compiled src/module-${line}.ts`, 'stdout');
      await visitor.sees(title);
      await visitor.inspect('executions');

      await visitor.page.getByRole('link', { name: title }).click();
      for (const text of ['3 of 8', '2 warnings are treated', 'One module is slow', 'module-2000.ts'])
        await visitor.sees(text);
      await visitor.sees('2,000 lines');
      await visitor.page.locator('[data-number="2000"]', { hasText: 'module-2000.ts' }).waitFor();
      build.log('a line that comes later', 'stderr');
      await visitor.sees('a line that comes later');
      expect(await visitor.page.locator('.log-line').count()).toBeLessThan(100);
      await visitor.inspect('execution');

      const cancelled = once(build.signal, 'abort');
      await visitor.press('Cancel…');
      await visitor.press('Cancel execution');
      await cancelled;
      await build.cancelled();
      await visitor.sees('Cancelled');
      await visitor.sees('Unfinished');
      await visitor.sees(`Started by${member.id}Cancelled by${member.id}`);
      const download = visitor.page.waitForEvent('download');
      await visitor.page.getByRole('link', { name: 'Download' }).click();
      expect(readFileSync(await (await download).path(), 'utf8')).toContain('a line that comes later');
    },
  );

  it.each(usualOrAll(DEVICES[1], DEVICES))(
    'submits a task, and leads to its conversation and its log, on $size',
    async ({ device }) => {
      const member = await stage.person();
      const visitor = await browsers.signIn(member, '/tasks', device);
      const { page } = visitor;
      const midway = hold();
      const payload = {
        status: 'completed',
        summary: 'The loop backs off.',
        detail: 'It doubles `delay` each time.',
      };
      await visitor.press('New task');
      await visitor.labelled('Title').fill('Fix the retry loop');
      await visitor
        .labelled('Prompt')
        .fill(
          stage.model.prompt(
            shell('touch made'),
            say('Looking into it.\n\n', midway, JSON.stringify(payload)),
          ),
        );
      await visitor.labelled('Checks').fill('true\n\nseq 90; echo 2 tests failed; exit 3\n');
      await page.getByRole('radio', { name: /^claude-code/ }).check();
      await visitor.labelled('Minutes allowed').fill('2000');
      await visitor.press('Submit');
      await visitor.sees('Give a whole number from 1 to 1440.');
      await visitor.labelled('Minutes allowed').fill('');
      await visitor.labelled('Fix rounds').fill('0');
      await visitor.labelled('Title').click();
      const submit = await visitor.button('Submit').boundingBox();
      expect(submit.y + submit.height).toBeLessThan(device.viewport.height);
      await visitor.inspect('new-task');
      await visitor.press('Submit');

      await visitor.sees('Needs you', page.getByRole('status'));
      await visitor.inspect('task-waits');
      await page.getByRole('link', { name: 'Answer the approval' }).click();
      await visitor.press('Take over');
      await visitor.sees('control goes back to the task’s worker');
      await visitor.inspect('task-borrowed');
      await visitor.press('Keep control');
      await visitor.sees(`The task waits while ${member.id} keeps control.`);
      await visitor.press('Allow once');
      await visitor.sees('Looking into it.');
      await visitor.press('Hand back');
      await visitor.sees(/built-in-worker\S+ has control\./, page.locator('.control-bar'));
      await page.goBack();
      midway.release();
      const attempt = visitor.labelled('Attempt 1');
      for (const text of ['Failed', 'The loop backs off.', 'Passed', 'Exit 3'])
        await visitor.sees(text, attempt);
      await visitor.sees('2 tests failed', visitor.labelled('Output'));
      const hiddenBelow = (box) =>
        box.firstChild.getBoundingClientRect().bottom - box.getBoundingClientRect().bottom;
      expect(await visitor.labelled('Output').evaluate(hiddenBelow)).toBeLessThan(1);
      await visitor.sees('The agent’s own account, which the checks do not bear out');
      await visitor.inspect('task');
      await page.getByRole('link', { name: 'Steps and log' }).click();
      await page.getByRole('heading', { name: 'Steps' }).waitFor();
      await page.getByRole('link', { name: 'Task', exact: true }).click();
      await visitor.press('Retry…');
      await visitor.labelled('Start').selectOption('afresh');
      await visitor.inspect('retry');
      await visitor.press('Cancel');
      await visitor.press('Submit it again');
      expect(await visitor.labelled('Checks').inputValue()).toContain('exit 3');
      await visitor.go('');
      await visitor.sees('Fix the retry loop', page.getByRole('region', { name: 'Finished or idle' }));
      expect(await page.getByRole('main').getByRole('link').count()).toBe(1);
      await visitor.go('/tasks');
      await visitor.sees('Fix the retry loop');
      await visitor.inspect('tasks');
    },
  );
});

describeInChromium('the morning after', () => {
  const stage = new NightStage();
  const browsers = new Browsers();

  it('retries a task, and shows a member its held change, on a phone', async () => {
    const title = stage.model.on('Speed up the sum', shell('echo skipped > sum.test.js; touch fast'), DONE);
    const submission = { title, prompt: stage.model.prompt(DONE), checks: ['ls fast'], fixRounds: 1 };
    const { id } = await stage.submit({ ...submission, land: 'base' }, stage.submitter);
    const owner = await browsers.signIn(stage.submitter, `/tasks/${id}`, PHONE);
    await owner.press('Retry…');
    await owner.press('Retry');
    await owner.page.getByRole('link', { name: 'Review the change' }).waitFor();

    const other = await browsers.signIn(await stage.person(), '/tasks?since=yesterday', PHONE);
    await other.sees(/2 files \+1 -1 · held for a person/);
    await other.inspect('morning');
    await other.page.getByRole('link', { name: title }).click();
    await other.press('Show the diff');
    await other.sees('skipped');
    await other.inspect('held-task');
    await other.press('Land…');
    await other.press('Land');
    await other.sees(/landed: \w+ on main/);
  });
});
