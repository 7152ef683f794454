import { CLOSE_CODES } from '../../libs/contracts/index.js';
import { ServerProcess } from '../support/server-process.js';
import { Stage } from '../support/stage.js';
import { RawSocket, validatedClient } from '../support/validated-client.js';

const options = { flags: ['--no-host', '--no-worker'] };
const stage = new Stage({ log: 'eventstore', ...options });
let other: ServerProcess;
beforeAll(async () => {
  const { eventStoreUrl, adminToken } = stage.server;
  other = await ServerProcess.start({ ...options, eventStoreUrl, env: { DECKLOG_ADMIN_TOKEN: adminToken } });
});
afterAll(() => other?.dispose());
const there = (token: string) => validatedClient({ url: other.url, token });

it('holds a name, a role, a removal and a new admin token on both servers', async () => {
  const [leaver, colleague] = [await stage.person('admin'), await stage.person()];
  const made = await Promise.allSettled([
    stage.admin.invite({ id: `a${leaver.id}` }),
    there(stage.admin.token).invite({ id: `A${leaver.id}` }),
  ]);
  expect(made.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);

  const { token } = await leaver.createToken(colleague.id);
  const sockets = await Promise.all(
    [token, colleague.token, stage.admin.token].map((token) => RawSocket.open({ url: other.url, token })),
  );
  const task = await there(leaver.token).submitTask({ title: 'Waits', prompt: 'Wait', kind: 'api' });
  await stage.admin.removeActor(leaver.id);
  await expect(there(token).me()).rejects.toMatchObject({ code: 'unauthenticated' });
  expect(await there(colleague.token).getTask(task.id)).toMatchObject({ state: 'cancelled' });

  await stage.admin.updateActor(colleague.id, { role: 'guest' });
  const replaced = await stage.admin.replaceAdminToken();
  await expect(there(stage.admin.token).me()).rejects.toMatchObject({ code: 'unauthenticated' });
  const { url } = await there(replaced.token).inviteDevice(colleague.id);
  expect(await colleague.lookUpInvitation(new URL(url).hash.slice(1))).toMatchObject({ role: 'guest' });
  const { tokenRevoked, roleChanged } = CLOSE_CODES;
  expect(await Promise.all(sockets.map(({ closed }) => closed))).toEqual([
    tokenRevoked,
    roleChanged,
    tokenRevoked,
  ]);
});
