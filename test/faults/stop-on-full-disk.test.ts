import { randomUUID } from 'node:crypto';
import { existsSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { provedStopped } from '../e2e/scenes.js';
import { machineAllows } from '../support/containments.js';
import { shell } from '../support/scripted-model.js';
import { said } from '../support/stage.js';
import { until } from '../support/until.js';
import { decklog } from '../terminal/command-line.js';
import { FaultyServer } from './faulty-server.js';

// The whole data folder is a small tmpfs, in a mount namespace of the server's own.
const MOUNT = `mount -t tmpfs -o size=24m small "$0" && echo 'seats: {claude-code: {policy: auto}}' > "$0/decklog.yaml" && exec "$@"`;
const launcher = (data: string) => ['unshare', '-Urm', 'sh', '-c', MOUNT, data];

(machineAllows['pid-namespace'] ? describe : describe.skip)('an agent that keeps the disk full', () => {
  const faulty = new FaultyServer('sqlite', { launcher });

  it.each(['command', 'session'])(
    'is ended at once by a %s, and the proof is logged when there is room',
    async (by) => {
      const { server, admin, model } = faulty;
      const { conversation } = await admin.createConversation({ seat: 'claude-code', workspace: 'main' });
      const session = await admin.attach(conversation);
      await session.takeOver();
      const { nativeSession } = session.state.binding!;
      const data = `/proc/${server.pid}/root${server.data}`;
      const filler = `host/sessions/${nativeSession}/history/filler`;
      const loop = `until [ -e go-${by} ]; do sleep 0.05; done; while :; do cat /dev/zero >> ${server.data}/${filler}; sleep 0.05; done 2>&-`;
      // The pipe has a writer for as long as the loop lives.
      await session.send(model.prompt(shell(`mkfifo ${by}; exec 3>${by}; ${loop}`)));
      await until(() => existsSync(`${server.workspace}/${by}`));
      const ended = readFile(`${server.workspace}/${by}`);
      await session.until(({ transcript }) => transcript.messages.at(-1)?.role === 'tool');
      writeFileSync(`${server.workspace}/go-${by}`, '');
      await until(() => statfsSync(data).bavail === 0);
      // The log's files have some room of their own.
      const save = () => admin.createActor({ id: randomUUID(), role: 'guest' });
      await until(() =>
        save().then(
          () => false,
          ({ code }) => code === 'unavailable',
        ),
      );

      const env = { HOME: server.home, DECKLOG_URL: server.url, DECKLOG_TOKEN: server.adminToken };
      const stopping = by === 'session' ? session.forceStop() : undefined;
      if (by === 'command')
        expect(await decklog(env, ['stop', conversation, '--force', '--yes'])).toMatchObject({
          code: 7,
          stderr: expect.stringMatching(/disk is full[^]*logged when/),
        });
      await ended;

      rmSync(`${data}/${filler}`);
      await stopping;
      expect((await provedStopped(session)).members.length).toBeGreaterThan(2);
      if (by === 'command')
        expect(said(session, 'notice')).toEqual([expect.stringContaining('admin made an emergency stop')]);
    },
  );
});
