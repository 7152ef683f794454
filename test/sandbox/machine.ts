import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { ServerOptions } from '../support/server-process.js';

const NOBODY = 65534;
export const isRoot = process.getuid() === 0;
/** Only root can try both. */
export const USERS = isRoot ? ['root', 'an ordinary user'] : ['an ordinary user'];

export function scratchFolder(): string {
  return realpathSync(mkdtempSync(join(tmpdir(), 'decklog-')));
}

/** Files that begin with `#!` can be run. */
export function put(folder: string, files: Record<string, string | Buffer>): void {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content, { mode: content.indexOf('#!') === 0 ? 0o755 : 0o644 });
  }
}

/** Gives `root` to that user, and makes a server run as them. They may be unable to reach the project, so it is mounted there. */
export function serverAs(user: string, root: string): Pick<ServerOptions, 'root' | 'main' | 'launcher'> {
  if (user === 'root' || !isRoot) return { root };
  const project = join(root, 'project');
  put(root, { node: '', 'project/empty': '' });
  chmodSync(root, 0o755);
  const script = `set -e; chown -R ${NOBODY}:${NOBODY} ${root}
    mount --bind "$0" ${project}; mount --bind "$1" ${root}/node; shift
    exec setpriv --reuid=${NOBODY} --regid=${NOBODY} --clear-groups ${root}/node "$@"`;
  const launcher = () => ['unshare', '--mount', 'sh', '-c', script, process.cwd()];
  return { root, main: join(project, 'dist/apps/cli/main.js'), launcher };
}

export function commitAll(folder: string): void {
  const identity = '-c user.name=Owner -c user.email=owner@example.com';
  execFileSync('sh', ['-ec', `git init -q -b main; git add .; git ${identity} commit -qm Start`], {
    cwd: folder,
    env: { PATH: process.env.PATH },
  });
}

/** A server on the host's loopback, for the tests of one `describe`. */
export class Service {
  readonly requests: string[] = [];
  port = 0;

  constructor(answer: RequestListener = (_request, response) => response.end('served')) {
    const server = createServer((request, response) => {
      this.requests.push(request.url);
      answer(request, response);
    });
    beforeAll(async () => {
      await once(server.listen(0, '127.0.0.1'), 'listening');
      this.port = (server.address() as AddressInfo).port;
    });
    afterAll(() => void server.close().closeAllConnections());
  }

  get host(): string {
    return `127.0.0.1:${this.port}`;
  }
}

/** Programs reach loopback with no proxy. This treats a host there as they treat any other. */
export const viaProxy = (host: string, options = ''): string =>
  `curl -sS --noproxy '' ${options} http://${host}/`;
