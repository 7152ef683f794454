import { execFileSync } from 'node:child_process';
import { CLOSE_CODES } from '../../libs/contracts/index.js';
import { eachRoute } from '../../libs/contracts/routes/index.js';
import { send } from '../access/tries.js';
import { hold, say, shell } from '../support/model-steps.js';
import { Stage, type Person } from '../support/stage.js';
import { until } from '../support/until.js';
import { RawSocket } from '../support/validated-client.js';
import { CommandRun, decklog, environmentOf } from '../terminal/command-line.js';

const stage = new Stage();
beforeAll(() => void execFileSync('git', ['init', '-q'], { cwd: stage.server.workspace }));
const FORBIDDEN = { code: 'forbidden' };
const command = (person: Person, ...args: string[]) => decklog(environmentOf(stage, person), args);
const narrowed = async (person: Person, scope) =>
  stage.signedInAs(person.id, (await person.createToken(person.id, { scope })).token);

/** The routes on which the token's scope is not the reason for a refusal. */
async function reachedBy({ token }: Person): Promise<string[]> {
  const reached = [];
  for (const { name, method, path, roles } of eachRoute()) {
    if (roles === 'public') continue;
    const { body } = await send(stage.server.url + path.replace(/:\w+/g, 'x'), method, {
      authorization: `Bearer ${token}`,
    });
    if (!body.includes('This token can')) reached.push(name);
  }
  return reached;
}

it('gives a person a name and an email that git takes', async () => {
  await stage.admin.invite({ id: 'named', name: 'Zoë Ng', email: 'zoe@example.com' });
  expect(await stage.admin.listActors()).toContainEqual({
    id: 'named',
    role: 'member',
    name: 'Zoë Ng',
    email: 'zoe@example.com',
  });
  const person = await stage.person();
  await person.updateActor(person.id, { name: 'First', email: 'first@example.com' });
  await command(person, 'profile', '--name', 'Second', '--email', '');
  expect(await person.me()).toEqual({ id: person.id, role: 'member', name: 'Second' });
  for (const bad of [
    { name: 'a <b>' },
    { name: 'a\nb' },
    { name: ' ..' },
    { email: 'nobody' },
    { email: 'a b@c' },
  ])
    await expect(person.updateActor(person.id, bad)).rejects.toMatchObject({ code: 'invalid_input' });
});

it('lets a token for CI submit, follow and cancel its own tasks, and nothing else', async () => {
  const member = await stage.person();
  const made = JSON.parse(
    (await command(member, 'tokens', 'create', 'CI', '--scope', 'tasks', '--json')).stdout,
  );
  expect(Math.round((Date.parse(made.expiresAt) - Date.now()) / 86_400_000)).toBe(90);
  const ci = stage.signedInAs(member.id, made.token);
  const task = { title: 'Wait', prompt: 'Wait', kind: 'api' } as const;
  const [own, other] = [await ci.submitTask(task), await member.submitTask(task)];
  const waiting = new CommandRun(environmentOf(stage, ci), ['task', 'wait', own.id]);
  await expect(ci.cancelTask(other.id)).rejects.toMatchObject(FORBIDDEN);
  await ci.cancelTask(own.id);
  expect((await waiting.ended).stdout).toContain('Cancelled');

  const { id } = await ci.submitTask({ title: 'Runs', prompt: stage.model.prompt(say('Working', hold())) });
  const conversation = await until(async () => (await ci.getTask(id)).attempts[0]?.conversation);
  await until(() => ci.checkouts.changes(conversation).catch(() => undefined));
  await expect((await narrowed(member, 'tasks')).checkouts.diff(conversation)).rejects.toMatchObject(
    FORBIDDEN,
  );
  await ci.cancelTask(id);

  const reached = await reachedBy(await narrowed(stage.admin, 'tasks'));
  expect(reached.filter((name) => !/^GET (me|ids|tasks)/.test(name))).toEqual(['POST tasks', 'POST /mcp']);
  const socket = await RawSocket.open({ url: stage.server.url, token: ci.token });
  socket.send('subscribe', { projection: 'catalogue' });
  socket.send('attach', { conversation: 'x' });
  await until(() => socket.log.frames.length === 2);
  expect(socket.log.frames).toMatchObject([{ data: FORBIDDEN }, { data: FORBIDDEN }]);
  expect(
    (await send(`${stage.server.url}/events`, 'WS', { authorization: `Bearer ${ci.token}` })).status,
  ).toBe(403);
});

it('lets a token that cannot approve run an agent, and find no way to approve', async () => {
  const bot = await narrowed(stage.admin, 'no-approve');
  const { conversation } = await bot.createConversation({ seat: 'claude-code', workspace: 'main' });
  const session = await bot.attach(conversation);
  await session.takeOver();
  await session.send(stage.model.prompt(shell('touch made'), say('Done.')));
  const approval = await until(() => session.state.approvals[0]);
  await expect(session.approve(approval)).rejects.toMatchObject(FORBIDDEN);
  await expect(bot.alwaysAllow(approval, 'conversation')).rejects.toMatchObject(FORBIDDEN);
  expect(await bot.getStatus(conversation)).toMatchObject({ state: 'needs-you' });

  const changing = (await reachedBy(bot)).filter((name) => !name.startsWith('GET'));
  expect(
    changing.filter((name) => /approv|policy|rule|grant|actors|invit|sign-in|token|plan|claim/.test(name)),
  ).toEqual([]);
  await session.forceStop();
});

it("keeps a token that cannot approve from raising a person's budget by a retry", async () => {
  const person = await stage.person();
  const bot = await narrowed(person, 'no-approve');
  const task = { title: 'Wait', prompt: 'Wait', kind: 'api', budget: 1 } as const;
  const [own, persons] = [await bot.submitTask(task), await person.submitTask(task)];
  for (const { id } of [own, persons]) await bot.cancelTask(id);
  await expect(bot.retryTask(persons.id, { budget: 100 })).rejects.toMatchObject(FORBIDDEN);
  expect(await bot.retryTask(persons.id)).toMatchObject({ state: 'queued', budget: 1 });
  expect(await bot.retryTask(own.id, { budget: 2 })).toMatchObject({ budget: 2 });
});

it('ends a token, and its sockets, when it expires', async () => {
  const person = await stage.person();
  const inAMoment = (ms: number) => ({ expiresAt: new Date(Date.now() + ms).toISOString() });
  await expect(person.createToken(person.id, inAMoment(-1))).rejects.toMatchObject({ code: 'invalid_input' });
  const { token } = await person.createToken(person.id, inAMoment(2000));
  const socket = await RawSocket.open({ url: stage.server.url, token });
  expect(await socket.closed).toBe(CLOSE_CODES.tokenRevoked);
  await expect(stage.signedInAs(person.id, token).me()).rejects.toMatchObject({ code: 'unauthenticated' });
});
