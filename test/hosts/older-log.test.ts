import { finishTurn, provedStopped } from '../e2e/scenes.js';
import { startRestorableStore, type RestorableStore } from '../support/restorable-store.js';
import { hold, say, ScriptedModel } from '../support/scripted-model.js';
import { ServerProcess } from '../support/server-process.js';
import { said } from '../support/stage.js';
import { until } from '../support/until.js';
import { validatedClient } from '../support/validated-client.js';
import { decklog } from '../terminal/command-line.js';
import { HostProcess } from './host-process.js';

let store: RestorableStore, model: ScriptedModel, host: HostProcess;
const servers: ServerProcess[] = [];
afterAll(async () => {
  await host?.dispose();
  await Promise.all(servers.map((server) => server.dispose()));
  await Promise.all([model?.stop(), store?.stop()]);
});

const statusOf = ({ url }: ServerProcess) => fetch(`${url}/readyz`).then(({ status }) => status);

it('an older log is accepted for each of two servers, and a remote agent that was in mid-turn is stopped with proof', async () => {
  [store, model] = await Promise.all([startRestorableStore(), ScriptedModel.start()]);
  while (servers.length < 2)
    servers.push(await ServerProcess.start({ eventStoreUrl: store.url, flags: ['--no-host'] }));
  const [admin, second] = servers.map(({ url, adminToken }) => validatedClient({ url, token: adminToken }));
  host = await HostProcess.start(admin!, [servers[0]!.url], model.url);
  const { conversation } = await admin!.createConversation({ seat: 'claude-code', workspace: host.name });
  const session = await admin!.attach(conversation);
  await session.takeOver();
  const leaver = await admin!.createActor({ id: 'leaver', role: 'member' });
  const putBack = await store.copy();
  await until(async () => (await Promise.all(servers.map(statusOf))).every((status) => status === 200));

  const pause = hold();
  await session.send(model.prompt(say('Half', pause, ' and the rest')));
  await session.until(() => said(session, 'assistant').includes('Half'));
  await servers[0]!.stop();
  // Only the second server knows of this.
  await second!.revokeToken(leaver.id, (await second!.listTokens(leaver.id))[0]!.id);
  await second!.me();
  await putBack();
  pause.release();
  await until(() => servers[1]!.stderr.includes('Every request is refused'));

  for (const server of servers) {
    await server.stop();
    const env = { HOME: server.home, DECKLOG_DATA: server.data, DECKLOG_EVENTSTORE_URL: store.url };
    const { code, stdout } = await decklog(env, ['accept-log', '--yes']);
    expect({ code, stdout }).toMatchObject({ code: 0, stdout: expect.stringContaining('Accepted.') });
    await server.restart();
  }

  await expect(validatedClient({ url: servers[0]!.url, token: leaver.token }).me()).rejects.toMatchObject({
    code: 'unauthenticated',
  });
  expect((await provedStopped(session)).members).not.toEqual([]);
  await finishTurn(session, model.prompt());
});
