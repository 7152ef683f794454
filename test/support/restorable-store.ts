import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { EventStoreDouble } from './eventstore/double.js';
import { freePort } from './free-port.js';
import { until } from './until.js';

/** An EventStoreDB whose files a test can copy, and later put back. */
export interface RestorableStore {
  url: string;
  /** Gives the way to put the copy back. */
  copy(): Promise<() => Promise<void>>;
  stop(): Promise<void>;
}

/** A server at a URL has its files out of reach, so a real one is started from `DECKLOG_TEST_EVENTSTORED`. */
export function startRestorableStore(): Promise<RestorableStore> {
  const program = process.env.DECKLOG_TEST_EVENTSTORED;
  return program ? startProgram(program) : startDouble();
}

async function startDouble(): Promise<RestorableStore> {
  const double = await EventStoreDouble.start();
  return {
    url: double.url,
    async copy() {
      const events = [...double.store.all];
      return async () => {
        double.stopMember(0);
        double.store.replaceWith(events);
        await double.startMember(0);
      };
    },
    stop: async () => double.stop(),
  };
}

async function startProgram(program: string): Promise<RestorableStore> {
  const root = mkdtempSync(join(tmpdir(), 'decklog-eventstore-'));
  const [files, port] = [join(root, 'db'), await freePort()];
  const env = {
    PATH: process.env.PATH,
    EVENTSTORE_INSECURE: 'true',
    EVENTSTORE_TELEMETRY_OPTOUT: 'true',
    EVENTSTORE_NODE_IP: '127.0.0.1',
    EVENTSTORE_NODE_PORT: port,
    EVENTSTORE_DB: files,
    EVENTSTORE_LOG: join(root, 'logs'),
    // A chunk takes its whole size on disk at once, and each is copied.
    EVENTSTORE_CHUNK_SIZE: String(32 * 1024 * 1024),
  };
  let server: ChildProcess;
  const start = async () => {
    server = spawn(program, [], { env, stdio: 'ignore' });
    await until(() =>
      fetch(`http://127.0.0.1:${port}/health/live`).then(
        ({ ok }) => ok,
        () => false,
      ),
    );
  };
  const stop = () => Promise.all([once(server, 'exit'), server.kill()]);
  const whileStopped = (work: () => void) => stop().then(work).then(start);
  await start();
  return {
    url: `esdb://127.0.0.1:${port}?tls=false`,
    async copy() {
      const copy = mkdtempSync(join(root, 'copy-'));
      await whileStopped(() => cpSync(files, copy, { recursive: true }));
      return () =>
        whileStopped(() => {
          rmSync(files, { recursive: true });
          cpSync(copy, files, { recursive: true });
        });
    },
    stop: () => stop().then(() => rmSync(root, { recursive: true })),
  };
}
