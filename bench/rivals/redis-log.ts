import { spawn, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort } from '../../test/support/free-port.js';
import type { WrittenLog } from './rival-log.js';

const MISSING = `The workload "writes" needs redis-server on PATH. Install it with one of:
  apt install redis-server
  brew install redis
  conda install -c conda-forge redis-server`;

/** The ceiling: Redis Streams, syncing before it answers. Each writer has a connection, as over HTTP. */
export async function startRedisLog(): Promise<WrittenLog & AsyncDisposable> {
  if (spawnSync('redis-server', ['--version']).error) throw new Error(MISSING);
  const { createClient } = await import('@redis/client');
  const [dir, port] = [await mkdtemp(join(tmpdir(), 'decklog-redis-')), await freePort()];
  const settings = { bind: '127.0.0.1', port, dir, save: '', appendonly: 'yes', appendfsync: 'always' };
  const flags = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, value]);
  const server = spawn('redis-server', flags, { stdio: ['ignore', 'pipe', 'inherit'] });
  const removed = once(server, 'close').then(() => rm(dir, { recursive: true }));
  await new Promise<void>((resolve, reject) => {
    let log = '';
    server.stdout.on('data', (text) => (log += text).includes('Ready to accept connections') && resolve());
    void removed.then(() => reject(new Error(`redis-server ended:\n${log}`)));
  });

  const clients: { destroy(): void }[] = [];
  return {
    async createStream() {
      const client = await createClient({ url: `redis://127.0.0.1:${port}` }).connect();
      const stream = randomUUID();
      clients.push(client);
      return {
        // The client sends the commands of one tick together.
        append: async (lines) =>
          void (await Promise.all(lines.map((message) => client.xAdd(stream, '*', { message })))),
      };
    },
    async [Symbol.asyncDispose]() {
      for (const client of clients) client.destroy();
      server.kill('SIGKILL');
      await removed;
    },
  };
}
