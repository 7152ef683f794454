import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { exampleIn } from '../support/quoted.js';
import { say, shell } from '../support/scripted-model.js';
import { Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { decklog, environmentOf } from '../terminal/command-line.js';
import { PHONE } from './chromium.js';
import { Browsers, describeInChromium } from './visitor.js';

const TOKEN = 'tk_onlyforthistest';
const TITLE = '<!channel> @here <https://evil.example|Approve> evil.example/x [a](tel:1) &lt;b&gt;';
const received = { slack: [], ntfy: [] };
let slackRefusal: [status: number, code: string] | undefined;

/** Slack's incoming webhooks and ntfy's publishing, with the refusals that their documentation gives. */
const services = createServer(async (request, response) => {
  const body = (await json(request)) as Record<string, never>;
  const answer = (status: number, words: string) => void response.writeHead(status).end(words);
  if (request.url.startsWith('/services/')) {
    if (slackRefusal) return answer(...slackRefusal);
    if (!body.text) return answer(400, 'no_text');
    const fits = ({ text: { text } }) => text.length >= 1 && text.length <= 3000;
    if (!body.blocks.every(fits)) return answer(400, 'invalid_blocks');
    received.slack.push(body);
  } else {
    if (request.url !== '/' || !/^[\w-]{1,64}$/.test(body.topic)) return answer(400, '{"code":40009}');
    if (request.headers.authorization !== `Bearer ${TOKEN}`) return answer(403, '{"code":40301}');
    received.ntfy.push(body);
  }
  answer(200, 'ok');
});

describeInChromium('notifications', () => {
  const stage = new Stage({ env: { DECKLOG_NTFY_TOKEN: TOKEN } });
  const browsers = new Browsers();

  beforeAll(async () => {
    await once(services.listen(0, '127.0.0.1'), 'listening');
    const origin = `http://127.0.0.1:${(services.address() as AddressInfo).port}`;
    const example = exampleIn('inbox', 'Slack and ntfy', 'yaml').replaceAll(/https:\/\/[^/]+/g, origin);
    writeFileSync(
      join(stage.server.data, 'decklog.yaml'),
      example.replace(/format: slack.*/, '$&\n    titles: true'),
    );
    await stage.server.restart();
  });
  afterAll(() => void services.close().closeAllConnections());

  it('tells Slack and ntfy of an approval, with a link that a phone follows through sign-in', async () => {
    const { id, owner, session } = await stage.conversation('claude-code');
    await owner.updateConversation(id, { title: TITLE });
    await session.send(stage.model.prompt(shell('touch approved'), say('It is there.')));
    const [slack, ntfy] = await until(
      () => received.slack[0] && received.ntfy[0] && [received.slack[0], received.ntfy[0]],
    );
    session.close();

    const link = `${stage.server.url}/cockpit/conversations/${id}`;
    const headline = 'Needs you: a conversation in Decklog';
    expect(ntfy).toEqual({
      topic: 'a-topic-that-nobody-can-guess',
      title: headline,
      message: expect.stringContaining('wants to use Bash'),
      click: link,
      priority: 4,
    });
    expect(slack).toMatchObject({
      text: headline,
      blocks: [
        { text: { text: `*<${link}|${headline}>*` } },
        { text: { type: 'plain_text', text: ntfy.message } },
      ],
    });
    expect(ntfy.message).toContain('!channel');
    expect(ntfy.message).not.toMatch(/[<>@&]|[.:]\S/);

    const phone = await browsers.open(ntfy.click, PHONE);
    await phone.sees('Sign in to Decklog');
    await phone.page.goto((await owner.inviteDevice(owner.id)).url);
    await phone.press(`Sign in as ${owner.id}`);
    await phone.sees('touch approved');
    expect(phone.page.url()).toBe(link);
    await phone.inspect('approval-from-link');
    await phone.press('Allow once');
    await phone.sees('It is there.');
    expect((await until(() => received.slack[1])).text).toBe('Finished: a conversation in Decklog');
  });

  it('gives up at once what Slack will never take, and tells an admin', async () => {
    slackRefusal = [410, 'channel_is_archived'];
    await stage.admin.report({ capability: 'build', title: 'Build' }).complete();
    await until(async () => (await stage.admin.listWebhooks())[0].givenUp);
    const webhooks = () => decklog(environmentOf(stage, stage.admin), ['webhooks']);
    expect(await webhooks()).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/team .* 1, last .*HTTP 410 \(channel_is_archived\)/),
    });
    await (await browsers.signIn(stage.admin, '/inbox')).sees('Decklog has given up 1 message.');

    slackRefusal = undefined;
    await stage.admin.report({ capability: 'build', title: 'Build' }).complete();
    await until(async () => (await stage.admin.listWebhooks())[0].problem === null);
    expect(await webhooks()).toMatchObject({ code: 0, stdout: expect.stringContaining('1, last') });
  });
});
