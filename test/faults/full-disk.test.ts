import { rmSync, writeFileSync } from 'node:fs';
import { lastValueFrom } from 'rxjs';
import { completed, line, reporting, started } from '../executions/reports.js';
import { machineAllows } from '../support/containments.js';
import { until } from '../support/until.js';
import { FaultyServer } from './faulty-server.js';

const DISK_BYTES = 16 * 1024 * 1024;
const MOUNT = `mkdir -p "$0" && mount -t tmpfs -o size=${DISK_BYTES} small "$0" && exec "$@"`;

/** The server's store is a small tmpfs, in a mount namespace of its own. */
const launcher = (data: string) => ['unshare', '-Urm', 'sh', '-c', MOUNT, `${data}/store`];

(machineAllows['pid-namespace'] ? describe : describe.skip).each([
  ['the log', 'sqlite', /The event log .*log\.db cannot be used: database or disk is full/],
  ['the read models', 'eventstore', /The read models .*\.db cannot be written: database or disk is full/],
] as const)('a full disk under %s', (_files, log, message) => {
  const faulty = new FaultyServer(log, { launcher });

  it('refuses writes by name, and the server recovers with nothing lost or doubled', async () => {
    const { server, admin, model } = faulty;
    const { conversation } = await admin.createConversation({ seat: 'claude-code', workspace: 'main' });
    const session = await admin.attach(conversation);
    await session.takeOver();
    const run = reporting({ url: server.url, token: server.adminToken });
    await run.send(2, [started, line('before')]);

    const filler = `/proc/${server.pid}/root${faulty.file('filler')}`;
    expect(() => writeFileSync(filler, Buffer.alloc(DISK_BYTES))).toThrow('ENOSPC');
    const refusal = {
      status: 503,
      error: { message: expect.stringMatching(message), suggestion: expect.stringContaining('free space') },
    };
    // Lines alone would not wait for the read models.
    const during = [line('during'), completed()];
    expect(await run.send(4, during)).toMatchObject(refusal);
    const prompt = model.prompt();
    const sending = session.send(prompt);
    expect(await run.send(4, during)).toMatchObject(refusal);
    expect((await fetch(`${server.url}/healthz`)).status).toBe(200);
    await until(() => message.test(server.stderr));

    rmSync(filler);
    await until(async () => (await run.send(4, during)).status === 200);
    const { events } = await run.history();
    expect(events.slice(2)).toMatchObject([line('before'), ...during]);
    expect((await (await sending).ended).state).toBe('finished');
    expect(model.deliveries(prompt)).toBe(1);
    const { id } = await admin.startExecution('audit.verify');
    await lastValueFrom(admin.followExecution(id));
    expect(await admin.getExecution(id)).toMatchObject({ state: 'succeeded' });
  });
});
