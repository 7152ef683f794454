import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import type { DecklogClient } from '../../libs/client/index.js';
import { freePort } from '../support/free-port.js';
import { scrubbedEnv } from '../support/harnesses.js';
import { LossyLink } from '../support/lossy-link.js';
import { until } from '../support/until.js';
import { CommandRun } from '../terminal/command-line.js';

const policy = { allow: ['printf *', 'cat *', 'tee *'] };
const CONFIG = JSON.stringify({ seats: { pi: { policy }, 'claude-code': { policy } } });

/** The built `decklog host`, with a repository as its workspace and a link to each server that a test can break. */
export class HostProcess {
  /** Also the name of its actor and of its workspace. It is unique, since a real log may be shared between runs. */
  readonly name = `box-${randomUUID().slice(0, 8)}`;
  private readonly root = realpathSync(mkdtempSync(join(tmpdir(), 'decklog-host-')));
  readonly workspace = join(this.root, 'workspace');
  readonly data = join(this.root, 'data');
  links!: LossyLink[];
  env!: Record<string, string>;
  run!: CommandRun;
  healthPort!: string;

  static async start(admin: DecklogClient, serverUrls: string[], modelUrl: string): Promise<HostProcess> {
    const host = new HostProcess();
    const home = join(host.root, 'home');
    for (const folder of [home, host.data, host.workspace]) mkdirSync(folder);
    writeFileSync(join(host.data, 'decklog.yaml'), CONFIG);
    const env = scrubbedEnv(modelUrl, home);
    const commit =
      'git init -q && git -c user.name=t -c user.email=t@example.com commit -qm One --allow-empty';
    execFileSync('sh', ['-c', commit], { cwd: host.workspace, env });

    const { token } = await admin.createActor({ id: host.name, role: 'host' });
    host.links = await Promise.all(serverUrls.map((url) => LossyLink.to(url)));
    host.env = { ...env, DECKLOG_TOKEN: token, DECKLOG_URL: host.links.map(({ url }) => url).join(',') };
    await host.launch();
    return host;
  }

  async launch(): Promise<void> {
    const { name, data, workspace } = this;
    const flags = ['--name', name, '--data', data, '--workspace', `${name}=${workspace}`];
    this.healthPort = await freePort();
    const run = (this.run = new CommandRun(this.env, ['host', ...flags, '--health-port', this.healthPort]));
    await until(() => run.stdout.includes('Joined') || run.child.exitCode !== null);
    if (run.child.exitCode !== null) throw new Error(`The host ended before it joined:\n${run.stderr}`);
  }

  /** Its agents may outlive it and hold its pipes open, so this waits for the exit alone. */
  async signal(signal: NodeJS.Signals): Promise<void> {
    const { child } = this.run;
    child.kill(signal);
    await until(() => child.exitCode !== null || child.signalCode !== null);
  }

  /** Whether an observation with this text waits on its disk. */
  hasSpooled(text: string): boolean {
    const spool = new Database(join(this.data, 'store', 'spool.db'), { readonly: true });
    try {
      return spool.prepare('SELECT 1 FROM entries WHERE instr(json, ?)').get(text) !== undefined;
    } finally {
      spool.close();
    }
  }

  async dispose(): Promise<void> {
    await this.signal('SIGTERM').catch(() => this.signal('SIGKILL'));
    for (const link of this.links) link.sever();
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}
