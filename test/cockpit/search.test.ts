import { finishTurn } from '../e2e/scenes.js';
import { say, shell, think } from '../support/scripted-model.js';
import { Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { DESKTOP, PHONE } from './chromium.js';
import { longConversation, TALKATIVE_SEAT } from './talkative/long-conversation.js';
import { Browsers, describeInChromium, type Visitor } from './visitor.js';

describeInChromium('search in the cockpit', () => {
  const stage = new Stage({
    config: JSON.stringify({ seats: { ...TALKATIVE_SEAT, 'claude-code': { policy: 'auto' } } }),
  });
  const browsers = new Browsers();

  /** A marked text is what a finger would touch there, so nothing covers it and no box has scrolled it away. */
  async function isTakenTo({ page }: Visitor, text: string): Promise<void> {
    await until(
      () =>
        page.evaluate(
          (text) =>
            [...(CSS.highlights.get('sought') ?? [])].some((range: Range) => {
              const { x = -9, y = -9 } = range.getClientRects()[0] ?? {};
              const touched = document.elementFromPoint(x + 2, y + 5);
              const place = touched?.closest('.fold-summary') ? null : touched?.closest('[data-sought]');
              return String(range) === text && place && touched.contains(range.startContainer);
            }),
          text,
        ),
      `${text} marked and in sight`,
    );
  }

  it('leads from a hit to a message that is pages back', async () => {
    await longConversation(stage.admin, 3);
    const visitor = await browsers.signIn(stage.admin, '', DESKTOP);
    await visitor.page.getByRole('link', { name: 'Search' }).click();
    await visitor.labelled('Text to find').fill('"end of round" 12');
    await visitor.page.locator('.hit').first().waitFor();
    await visitor.inspect('search');
    await visitor.page.getByRole('link', { name: 'End of round 12.' }).click();
    await isTakenTo(visitor, 'End of round');
    await visitor.inspect('sought-message');
    await visitor.page.goBack();
    expect(await visitor.labelled('Text to find').inputValue()).toBe('"end of round" 12');

    await visitor.labelled('Text to find').fill('caller');
    await visitor.page.waitForURL('**/search?q=caller');
    await visitor.press('Older');
    await visitor.press('Older');
    const firstHit = () => visitor.page.locator('.hit').first().getAttribute('href');
    await visitor.button('Older').click({ trial: true });
    const third = await firstHit();
    await visitor.page.locator('.hit').first().click();
    await visitor.page.goBack();
    await visitor.page.reload();
    expect(await firstHit()).toBe(third);
    await visitor.press('Newer');
    await visitor.press('Newer');
    await visitor.page.waitForURL('**/search?q=caller');
  });

  it('marks the word deep in an answer, in folded thinking and in tool output, in one conversation', async () => {
    const { id, owner, session } = await stage.conversation('claude-code');
    const amid = (word: string) => `${'Filler.\n\n'.repeat(80)}${word}\n\n${'Filler.\n\n'.repeat(80)}`;
    const wide = `\`\`\`ts\n${'pad(); '.repeat(60)}const résumé = 1;\n\`\`\``;
    const output = shell('seq 300; echo narwhal | rev; seq 300');
    await finishTurn(session, stage.model.prompt(think(amid('Walrus')), output, say(amid(wide))));
    const visitor = await browsers.signIn(owner, `/conversations/${id}`);
    await visitor.choose('More', 'Search in it');
    await visitor.sees('Only in');
    expect(new URL(visitor.page.url()).searchParams.get('in')).toBe(id);
    for (const [typed, found] of Object.entries({ lahwran: 'lahwran', walr: 'Walrus', resume: 'résumé' })) {
      await visitor.labelled('Text to find').fill(typed);
      await visitor.page.getByRole('link', { name: found }).click();
      await isTakenTo(visitor, found);
      if (typed === 'lahwran') await visitor.inspect('sought-output');
      await visitor.page.goBack();
    }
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
    await isTakenTo(visitor, '错误');
    await visitor.sees(markup);
    await visitor.labelled('Find in the log').fill('ILED 150');
    await visitor.sees('1 of 11');
    await visitor.press('Previous match');
    await visitor.page.reload();
    await visitor.sees('11 of 11');
    await isTakenTo(visitor, 'iled 150');
    await visitor.sees('compiled 1509', visitor.page.locator('[data-sought]'));
    await visitor.inspect('sought-line');
  });
});
