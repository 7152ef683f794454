import { execFileSync, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, copyFileSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { freePort } from './free-port.js';
import { until } from './until.js';

/** `npm test` puts it there. */
export const GITEA = resolve('node_modules/.cache/test-tools/gitea/bin/gitea');
/** Gitea is not meant to run as root. */
const ACCOUNT = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;
const PASSWORD = 'the-password-of-the-owner';

/** By default it would listen on every address, serve SSH, and ask the internet for updates and avatars. */
const settings = (root: string, port: string): string => `
WORK_PATH = ${root}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
OFFLINE_MODE = true
DISABLE_SSH = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2
[service]
DISABLE_REGISTRATION = true
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[oauth2]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Error
`;

/** A real Gitea on loopback, with one user, `owner`. */
export class Gitea {
  readonly root = mkdtempSync(join(tmpdir(), 'decklog-gitea-'));
  url = '';
  token = '';
  private child?: ChildProcess;

  async start(): Promise<void> {
    const [{ root }, port] = [this, await freePort()];
    // Its account may have no way into the project's folder.
    const [program, config] = [join(root, 'gitea'), join(root, 'app.ini')];
    copyFileSync(GITEA, program);
    writeFileSync(config, settings(root, port));
    if (ACCOUNT) for (const path of [root, config]) chownSync(path, ACCOUNT.uid, ACCOUNT.gid);
    const options = { ...ACCOUNT, cwd: root, env: { PATH: process.env.PATH, HOME: root } };
    this.child = spawn(program, ['web', '--config', config], { ...options, stdio: 'ignore' });
    this.url = `http://127.0.0.1:${port}`;
    await until(() =>
      fetch(`${this.url}/api/healthz`).then(
        ({ ok }) => ok,
        () => false,
      ),
    );
    const user = `admin user create --username owner --email owner@example.com --password ${PASSWORD} --must-change-password=false`;
    execFileSync(program, [...user.split(' '), '--config', config], options);
    this.token = await this.tokenFor('all');
  }

  async tokenFor(scope: string): Promise<string> {
    const token = { name: scope, scopes: [scope] };
    return (await this.api('POST users/owner/tokens', token, `Basic ${btoa(`owner:${PASSWORD}`)}`)).sha1;
  }

  async api(route: string, body?: object, authorization = `token ${this.token}`) {
    const [method, path] = route.split(' ');
    const headers = { authorization, 'content-type': 'application/json' };
    const response = await fetch(`${this.url}/api/v1/${path}`, {
      method,
      headers,
      body: JSON.stringify(body),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${route} gave ${response.status}: ${text}`);
    return text ? JSON.parse(text) : null;
  }

  /** With the owner's login. */
  cloneUrl(repository: string, password = this.token): string {
    return `${this.url.replace('//', `//owner:${password}@`)}/owner/${repository}.git`;
  }

  async stop(): Promise<void> {
    if (this.child?.kill('SIGKILL')) await once(this.child, 'exit');
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }

  [Symbol.asyncDispose] = this.stop;
}
