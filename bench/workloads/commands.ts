import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { say } from '../../test/support/scripted-model.js';
import { MAIN } from '../../test/terminal/command-line.js';
import { startAgentSite } from '../support/agent-site.js';
import { inTurn, median, timed, type Comparison } from '../support/figures.js';
import type { Setting } from '../support/setting.js';

const BARE_REQUEST = `require('http').get(process.env.DECKLOG_URL + '/api/v1/conversations',
  { headers: { authorization: 'Bearer ' + process.env.DECKLOG_TOKEN } }, (answer) => answer.pipe(process.stdout))`;

export async function* commands(setting: Setting): AsyncGenerator<Comparison> {
  await using site = await startAgentSite(setting);
  const { server, client } = site;
  const env = {
    PATH: process.env.PATH,
    HOME: server.home,
    DECKLOG_URL: server.url,
    DECKLOG_TOKEN: server.adminToken,
  };
  const node = (...args: string[]) => timed(() => promisify(execFile)(process.execPath, args, { env }));
  const { conversation: id } = await client.createConversation({ seat: 'claude-code', workspace: 'main' });
  const turn = () => timed(() => client.sendPrompt(id, { text: site.prompt(say('Hello.')) }, { wait: 60 }));
  await turn();

  const { bare, ...others } = await inTurn(3 * setting.rounds, {
    bare: () => node('-e', BARE_REQUEST),
    '`decklog ls`': () => node(MAIN, 'ls'),
    '`decklog show`': () => node(MAIN, 'show', id),
    '`decklog send`, beyond its turn': async () =>
      (await node(MAIN, 'send', id, site.prompt(say('Hello.')))) - (await turn()),
    '`decklog run -- true`': () => node(MAIN, 'run', '--', 'true'),
  });
  const against = { name: 'a bare request', figure: median(bare) };
  for (const [work, times] of Object.entries(others))
    yield { work, unit: 'ms', decklog: median(times), against, bound: { atMost: 2.5 } };
}
