import { Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { DESKTOP, PHONE } from './chromium.js';
import { longConversation, TALKATIVE_SEAT } from './talkative/long-conversation.js';
import { Browsers, describeInChromium, type Visitor } from './visitor.js';

describeInChromium('search in the cockpit', () => {
  const stage = new Stage({ config: JSON.stringify({ seats: TALKATIVE_SEAT }) });
  const browsers = new Browsers();

  async function isTakenTo({ page }: Visitor, text: string): Promise<void> {
    const sought = page.locator('[data-sought]', { hasText: text });
    await sought.waitFor();
    await until(async () => {
      const { y = -1 } = (await sought.boundingBox()) ?? {};
      return y > 0 && y < page.viewportSize().height;
    }, `${text} in sight`);
  }

  it('leads from a hit to a message that is pages back', async () => {
    await longConversation(stage.admin, 3);
    const visitor = await browsers.signIn(stage.admin, '', DESKTOP);
    await visitor.page.getByRole('link', { name: 'Search' }).click();
    await visitor.labelled('Text to find').fill('"end of round" 12');
    await visitor.page.locator('.hit').first().waitFor();
    await visitor.inspect('search');
    await visitor.page.getByRole('link', { name: 'End of round 12.' }).click();
    await isTakenTo(visitor, 'End of round 12.');
    await visitor.inspect('sought-message');
    await visitor.page.goBack();
    expect(await visitor.labelled('Text to find').inputValue()).toBe('"end of round" 12');
  });

  it('shows a hit as text, and leads to its line in a long log, on a phone', async () => {
    const markup = '<img src=x onerror=alert(1)> 错误';
    const build = stage.admin.report({ capability: 'build', title: 'Nightly build' });
    for (let line = 1; line <= 2000; line += 1)
      build.log(line === 700 ? markup : `compiled ${line}`, 'stdout');
    await build.complete();
    const visitor = await browsers.signIn(stage.admin, '/search?q=错误', PHONE);
    await visitor.sees(markup);
    await visitor.inspect('search');
    await visitor.labelled('Look in').selectOption('Tasks');
    await visitor.sees('Nothing matches');
    await visitor.labelled('Look in').selectOption('Executions');
    await visitor.page.getByRole('link', { name: markup }).click();
    await isTakenTo(visitor, markup);
    await visitor.inspect('sought-line');
  });
});
