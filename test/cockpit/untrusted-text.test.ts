import { once } from 'node:events';
import { createServer } from 'node:http';
import { say, shell, think } from '../support/scripted-model.js';
import { Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { Browsers, describeInChromium, type Visitor } from './visitor.js';

describeInChromium('text from people and agents', () => {
  const stage = new Stage({ config: 'seats: { free: { harness: claude-code, policy: auto } }' });
  const browsers = new Browsers();
  const fetched: string[] = [];
  const remote = createServer((request, response) => {
    fetched.push(request.url);
    response.end();
  });
  let origin: string;
  let markup: string;

  beforeAll(async () => {
    await once(remote.listen(0, '127.0.0.1'), 'listening');
    origin = `http://127.0.0.1:${remote.address().port}`;
    markup = `<img src=${origin}/a onerror=alert(1)><a href=javascript:alert(2)>x</a><script>alert(3)</script>`;
  });
  afterAll(() => void remote.close());

  async function expectNothingLive({ page }: Visitor) {
    const live = page.locator(
      'main img, body script, a[href^="javascript" i], a[href*="sign-in"], [onerror]',
    );
    expect(await live.count()).toBe(0);
    expect(fetched).toEqual([]);
  }

  it('stays text in titles, messages, filenames and tool output, and loads no image', async () => {
    const { id, owner, session } = await stage.conversation('free');
    await owner.updateConversation(id, { title: markup });
    const filename = '<img src=x onerror=alert(4)>\u202egnp.svg';
    const bytes = Buffer.from('<svg xmlns="http://www.w3.org/2000/svg" onload="alert(5)"/>');
    const upload = await session.upload({ filename, mimeType: 'image/svg+xml', bytes });
    const answer = [
      markup,
      '[script link](javascript:alert(6)) [inward link](/sign-in?code=x) <javascript:alert(7)> &copy;',
      `![pixel](${origin}/b) [web link](${origin}/c)`,
      '- [x] a task',
    ].join('\n\n');
    const prompt = stage.model.prompt(think(markup), shell(`echo '${markup}'`), say(answer));
    await (
      await session.send(`${markup} ${prompt}`, { attachments: [upload] })
    ).ended;

    const visitor = await browsers.signIn(owner, `/conversations/${id}`);
    const { page } = visitor;
    await page.getByRole('heading', { name: markup }).waitFor();
    await page.getByRole('navigation').getByRole('link', { name: markup }).waitFor();
    await visitor.sees(markup, page.getByRole('article', { name: 'Prompt' }));
    await visitor.sees('<img src=x onerror=alert(4)>U+202Egnp.svg');
    await visitor.sees('pixel (not loaded)');
    await visitor.sees(markup, page.getByRole('article', { name: 'Agent' }).last());
    await visitor.sees('script link inward link javascript:alert(7) ©');
    await page.getByRole('button', { name: /^Thinking/ }).click();
    await page.getByRole('button', { name: /^Bash/ }).click();
    await visitor.sees(markup, visitor.labelled('Output'));
    await visitor.inspect('untrusted-text');
    await expectNothingLive(visitor);

    // The "remote" does answer, once a person asks for it.
    await page.getByRole('link', { name: 'web link' }).click();
    await until(() => fetched.includes('/c'));
  });

  it('stays text in an execution', async () => {
    fetched.length = 0;
    const reporter = stage.admin.report({ capability: 'test', title: markup, input: { markup } });
    reporter.startStep('step', `step ${markup}`);
    reporter.log(`log ${markup}`);
    reporter.diagnostic({ severity: 'warning', code: 'markup', summary: `diagnostic ${markup}` });
    await reporter.fail({ message: `error ${markup}` });

    const visitor = await browsers.signIn(stage.admin, `/executions/${reporter.id}`);
    for (const place of ['step', 'log', 'diagnostic', 'error']) await visitor.sees(`${place} ${markup}`);
    await expectNothingLive(visitor);
  });
});
