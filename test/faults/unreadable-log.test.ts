import { readFileSync, rmSync } from 'node:fs';
import { WorkerApi } from '../../libs/client/index.js';
import { LOG_FORMAT } from '../../libs/event-log/index.js';
import { harnessPids, isAlive } from '../e2e/harness-processes.js';
import { collect } from '../event-log/sample-events.js';
import { completed, reporting, started } from '../executions/reports.js';
import { usualOrAll } from '../support/matrix.js';
import { LOG_ADAPTERS } from '../support/stage.js';
import { until } from '../support/until.js';
import { validatedClient } from '../support/validated-client.js';
import { FaultyServer } from './faulty-server.js';

const naming = (words: string) => ({ code: 'refused', message: expect.stringContaining(words) });

describe.each(usualOrAll('sqlite', LOG_ADAPTERS))('on %s', (log) => {
  const faulty = new FaultyServer(log);
  const caller = () => ({ url: faulty.server.url, token: faulty.server.adminToken });
  const submit = () => faulty.admin.submitTask({ title: 'A task', prompt: 'Do it.', kind: 'api' });
  const logged = (words: string) => until(() => faulty.server.stderr.includes(words), words);
  let stoppedTask: { id: string; problem: string };

  it('an unknown type stops its task, and the next task is claimed', async () => {
    const [{ id }, next] = [await submit(), await submit()];
    const { name } = await faulty.append(`task-${id}`, 'task-teleported');
    const problem = `${name} has the unknown type "task-teleported"`;
    stoppedTask = { id, problem };

    await expect(faulty.admin.getTask(id)).rejects.toMatchObject(naming(problem));
    await expect(faulty.admin.cancelTask(id)).rejects.toMatchObject(naming(problem));
    await logged(name);
    expect((await faulty.admin.listTasks()).items).toMatchObject([{ id: next.id }]);
    expect(await new WorkerApi(caller()).claim({ worker: 'test.worker.one', kind: 'api' })).toMatchObject({
      task: next.id,
    });
  });

  it('an event that cannot be folded stops its execution, and others are reported', async () => {
    const [one, other] = [reporting(caller()), reporting(caller())];
    await one.send(2, [started]);
    const { name } = await faulty.append(`execution-${one.id}`, 'events-reported');
    const error = naming(`${name} holds an event (events-reported) that cannot be folded`);

    expect(await one.view()).toMatchObject({ status: 422, error });
    expect(await one.send(3, [completed()])).toMatchObject({ status: 422, error });
    await logged(name);
    expect((await other.send(2, [started, completed()])).execution.state).toBe('succeeded');
  });

  it('a conversation that stops has its agent ended, and its observer told', async () => {
    const { admin } = faulty;
    const { conversation } = await admin.createConversation({ seat: 'claude-code', workspace: 'main' });
    const session = await admin.attach(conversation);
    const agent = await until(() => harnessPids(faulty, session)[0]);
    await session.takeOver();
    await (
      await session.send('A narwhal')
    ).ended;
    await until(async () => (await admin.search('narwhal')).items.length > 0);
    const { name } = await faulty.append(`conversation-${conversation}`, 'agent-ascended');
    await admin.listConversations();

    await until(() => session.state.status === 'failed');
    expect(session.state.error).toMatchObject(naming(name));
    await until(() => !isAlive(agent));
    expect((await admin.search('narwhal')).items).toEqual([]);
  });

  it("bad JSON stops a conversation, actors and the server's own stream, and the server starts", async () => {
    const { server, admin } = faulty;
    const { conversation: id } = await admin.createConversation({ seat: 'claude-code', workspace: 'main' });
    const { token } = await admin.createActor({ id: 'spoilt', role: 'member' });
    await server.stop();
    const spoil = async (stream: string) => {
      const { name } = await faulty.append(stream, 'token-revoked', {}, '{"token": "dkl_private');
      return `${name} has a payload that is not a JSON object`;
    };
    const problems = [await spoil(`conversation-${id}`), await spoil('actor-spoilt')];
    const blob = await spoil('blob-spoilt');
    await faulty.append('actor-admin', 'admin-crowned');
    const itself = await spoil(`server-${readFileSync(faulty.file('server-id'), 'utf8').trim()}`);
    await server.restart();

    await expect(admin.getConversation(id)).rejects.toMatchObject(naming(problems[0]!));
    await expect(admin.attach(id)).rejects.toMatchObject(naming(problems[0]!));
    await expect(validatedClient({ url: server.url, token }).me()).rejects.toMatchObject(
      naming(problems[1]!),
    );
    await expect(collect(admin.readStream('blob-spoilt'))).rejects.toMatchObject(naming(blob));
    for (const problem of [...problems, blob, itself]) await logged(problem);
    expect(server.stderr).not.toContain('dkl_private');
    expect((await admin.listConversations()).items).toEqual([]);
    expect((await submit()).state).toBe('queued');
    expect(await admin.listSeats()).toContainEqual(
      expect.objectContaining({ id: 'claude-code', ready: true }),
    );
  });

  it('a stream stays stopped through a rebuild, and the server starts without a host whose stream is', async () => {
    const [host] = await faulty.admin.listHosts();
    const { id, problem } = stoppedTask;
    await logged(`task-${id}`);
    await faulty.server.stop();
    const { name } = await faulty.append(`host-${host!.id}`, 'host-evaporated');
    rmSync(faulty.file('read-models.db'));
    await faulty.server.restart();
    await logged(name);
    await logged(`task-${id}`);
    await expect(faulty.admin.getTask(id)).rejects.toMatchObject(naming(problem));
  });

  it('a log that a newer version wrote to is refused untouched', async () => {
    await faulty.server.stop();
    const newerEvent = ['actor-newer', 'actor-created', { schemaVersion: 2 }] as const;
    const newerFormat = ['server-newer', 'gadget-made', { format: LOG_FORMAT + 1 }] as const;
    // SQLite gives both in one batch, whose format is checked first, so the second start names the second event.
    for (const [stream, type, envelope] of log === 'sqlite' ? [newerEvent, newerFormat] : [newerFormat]) {
      const { name } = await faulty.append(stream, type, envelope);
      const before = await faulty.logFingerprint();
      await expect(faulty.server.restart()).rejects.toThrow(
        `decklog: ${name} was written by a newer Decklog.\nUpgrade this server.`,
      );
      expect(await faulty.logFingerprint()).toEqual(before);
    }
  });
});
