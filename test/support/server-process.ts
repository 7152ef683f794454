import { spawn, type ChildProcess } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdir, mkdtemp, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { until } from './until.js';

/** npm and jest run from the project's root. */
const MAIN = resolve('dist/apps/cli/main.js');
const READY_LINE = /^Decklog listening on (http:\/\/\S+)\r?\n/m;
/** All that a server inherits: where its programs are, and nothing that could be a key or a login. */
const INHERITED = ['PATH', 'DECKLOG_PI_NODE'];

export interface ServerOptions {
  env?: Record<string, string>;
  /** The text of `decklog.yaml`. */
  config?: string;
  eventStoreUrl?: string;
  /** More flags for `serve`. */
  flags?: string[];
  nodeFlags?: string[];
  /** The command's script, if not the one that is built here. */
  main?: string;
  /** The bytes of an embedded log to start on. */
  logFile?: Buffer;
  /** The folder that holds the others, if not a new one. It too is deleted at the end. */
  root?: string;
  /** A command that is given the server's own as its last arguments, and becomes it. */
  launcher?: (data: string) => string[];
}

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

/** The built server as a child process, with a home, a data folder and a workspace of its own. */
export class ServerProcess {
  readonly adminToken: string;
  readonly home: string;
  readonly data: string;
  /** The folder of the workspace `main`. */
  readonly workspace: string;
  url = '';
  /** The output of the latest start. `stderr` is the log, as JSON lines. */
  stdout = '';
  stderr = '';
  private child: ChildProcess | undefined;
  private exited: Promise<Exit> = Promise.resolve({ code: null, signal: null });

  private constructor(
    private readonly root: string,
    private readonly options: ServerOptions,
  ) {
    this.adminToken = options.env?.DECKLOG_ADMIN_TOKEN ?? randomBytes(32).toString('hex');
    this.home = join(root, 'home');
    this.data = join(root, 'data');
    this.workspace = join(root, 'workspace');
  }

  /** Rejects with the server's output if it exits before it is ready. */
  static async start(options: ServerOptions = {}): Promise<ServerProcess> {
    const root = options.root ?? (await mkdtemp(join(tmpdir(), 'decklog-')));
    const server = new ServerProcess(await realpath(root), options);
    try {
      await Promise.all(
        [server.home, server.data, server.workspace].map((folder) => mkdir(folder, { recursive: true })),
      );
      if (options.config !== undefined) await writeFile(join(server.data, 'decklog.yaml'), options.config);
      if (options.logFile) {
        await mkdir(join(server.data, 'store'));
        await writeFile(join(server.data, 'store/log.db'), options.logFile);
      }
      await server.launch('0');
      return server;
    } catch (error) {
      await server.dispose();
      throw error;
    }
  }

  get eventStoreUrl(): string | undefined {
    return this.options.eventStoreUrl;
  }

  get pid(): number | undefined {
    return this.child?.pid;
  }

  kill(): Promise<Exit> {
    this.child?.kill('SIGKILL');
    return this.exited;
  }

  stop(): Promise<Exit> {
    this.child?.kill('SIGTERM');
    return this.exited;
  }

  /** Starts again on the same port and data, after a graceful stop if it still runs. */
  async restart(env: Record<string, string> = {}): Promise<void> {
    await this.stop();
    this.options.env = { ...this.options.env, ...env };
    await this.launch(new URL(this.url).port);
  }

  /** Stops the server, gracefully if it will so that its agents end too, and deletes its folders. */
  async dispose(): Promise<void> {
    const impatience = setTimeout(() => void this.kill(), 30_000);
    await this.stop();
    clearTimeout(impatience);
    await rm(this.root, { recursive: true, force: true, maxRetries: 5 });
  }

  private async launch(port: string): Promise<void> {
    const workspace = this.options.flags?.includes('--no-host')
      ? []
      : ['--workspace', `main=${this.workspace}`];
    const flags = ['--port', port, '--data', this.data, ...workspace];
    const { flags: moreFlags = [], nodeFlags = [], main = MAIN, launcher } = this.options;
    const [program, ...leading] = [...(launcher?.(this.data) ?? []), process.execPath];
    const child = spawn(program, [...leading, ...nodeFlags, main, 'serve', ...flags, ...moreFlags], {
      cwd: this.root,
      env: this.environment(),
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    this.child = child;
    this.stdout = this.stderr = '';
    child.stdout.setEncoding('utf8').on('data', (text: string) => (this.stdout += text));
    child.stderr.setEncoding('utf8').on('data', (text: string) => (this.stderr += text));

    const killOnExit = (): void => void child.kill('SIGKILL');
    process.once('exit', killOnExit);
    // Not `close`: an agent that outlives a killed server may hold its pipes open.
    this.exited = new Promise((done) => child.once('exit', (code, signal) => done({ code, signal })));
    void this.exited.then(() => process.off('exit', killOnExit));
    let isClosed = false;
    child.once('close', () => (isClosed = true));

    const ready = (): string | undefined => READY_LINE.exec(this.stdout)?.[1];
    await until(() => ready() ?? isClosed).catch(() => this.kill());
    const url = ready();
    if (url === undefined) {
      const { code, signal } = await this.exited;
      throw new Error(
        `The server ended (${code ?? signal}) before it was ready:\n${this.stdout}${this.stderr}`,
      );
    }
    this.url = url;
  }

  private environment(): NodeJS.ProcessEnv {
    return {
      ...Object.fromEntries(INHERITED.map((name) => [name, process.env[name]])),
      HOME: this.home,
      DECKLOG_ADMIN_TOKEN: this.adminToken,
      DECKLOG_EVENTSTORE_URL: this.options.eventStoreUrl,
      ...this.options.env,
    };
  }
}
