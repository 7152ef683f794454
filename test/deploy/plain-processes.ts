import { execFileSync, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

type Environment = Record<string, string>;

export interface Container {
  child: ChildProcess;
  output: string;
  exitCode: Promise<number | null>;
}

/**
 * Runs the commands of a Compose file with no engine: each volume is a folder, and each service is on loopback.
 * So it shows nothing of the image or of the networks.
 */
export class PlainProcesses {
  readonly services;
  private readonly started: Container[] = [];

  /** `eventStoreUrl` stands in for the file's database. */
  constructor(
    file: string,
    private readonly root: string,
    variables: Environment,
    private readonly eventStoreUrl: string,
  ) {
    const config = execFileSync(
      'docker-compose',
      ['-f', file, '--env-file', '/dev/null', '--profile', 'tls', 'config', '--format', 'json'],
      {
        env: { PATH: process.env.PATH, HOME: root, ...variables },
      },
    );
    this.services = JSON.parse(config.toString()).services;
    mkdirSync(join(root, 'bin'));
    symlinkSync(resolve('dist/apps/cli/main.js'), join(root, 'bin/decklog'));
  }

  volume(name: string): string {
    const folder = join(this.root, 'volumes', name);
    mkdirSync(folder, { recursive: true });
    return folder;
  }

  /** The proxy's files, changed only to stay on loopback and off port 80. */
  private proxyFiles(): string {
    const folder = this.volume('deploy');
    cpSync('deploy', folder, { recursive: true });
    const caddyfile = readFileSync('deploy/Caddyfile', 'utf8');
    writeFileSync(
      join(folder, 'Caddyfile'),
      caddyfile.replace('{\n', '{\ndefault_bind 127.0.0.1\nauto_https disable_redirects\n'),
    );
    return folder;
  }

  start(name: string, command: string[] = this.services[name].command): Container {
    const { environment, volumes } = this.services[name];
    const mounts: Environment = { '/app': resolve('.') };
    for (const { type, source, target } of volumes)
      mounts[target] = type === 'volume' ? this.volume(source) : this.proxyFiles();
    const paths = new RegExp(`(?<=^|[ =])(${Object.keys(mounts).join('|')})(?=$|[ /])`, 'g');
    const local = (text: string) =>
      text
        .replaceAll('$$', '$')
        .replace(paths, (path) => mounts[path])
        .replace(/\bserver(-2)?:/g, '127.0.0.1:')
        .replace(/^esdb:.*/, this.eventStoreUrl);
    const given = Object.entries<string | null>(environment).flatMap(([key, value]) =>
      value ? [[key, local(value)]] : [],
    );
    const env = {
      PATH: `${join(this.root, 'bin')}:${process.env.PATH}`,
      HOME: this.volume(`home-${name}`),
      DECKLOG_DATA: mounts['/data'],
      XDG_DATA_HOME: mounts['/data'],
      ...Object.fromEntries(given),
    };
    const [program, ...args] = command.map(local);
    const child = spawn(program, args, { env, stdio: ['ignore', 'pipe', 'pipe'] });
    const container = { child, output: '', exitCode: once(child, 'close').then(([code]) => code) };
    for (const stream of [child.stdout, child.stderr])
      stream.on('data', (text) => (container.output += text));
    this.started.push(container);
    return container;
  }

  async stop(): Promise<void> {
    for (const { child, exitCode } of this.started.reverse()) {
      child.kill('SIGTERM');
      await exitCode;
    }
  }
}
