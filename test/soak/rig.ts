import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DecklogClient, type ClientOptions } from '../../libs/client/index.js';
import { isPassing } from '../../libs/client/options.js';
import type { Role } from '../../libs/contracts/index.js';
import { DUMMY_KEY } from '../support/harnesses.js';
import { ScriptedModel } from '../support/scripted-model.js';
import { ServerProcess } from '../support/server-process.js';

export const CHECKS = {
  lost: 'Nothing acknowledged is lost',
  twice: 'Nothing runs twice',
  chains: 'Every chain verifies, and a replay gives the read models',
  memory: 'Memory does not leak',
  sockets: 'Sockets and files do not leak',
  processes: 'Processes do not leak',
  errors: 'The server logs no error, and ends only when it is killed',
};
export type Check = keyof typeof CHECKS;

/** One kind of work. It keeps what it was told, and later holds the server to it. */
export interface Load {
  name: string;
  /** How many pieces of work run side by side. */
  lanes: number;
  /** How much has been carried through to a good end. */
  done: number;
  /** One piece of work, through any number of kills. It leaves nothing running. */
  work(): Promise<void>;
  /** Says what was examined. */
  audit(): Promise<string>;
}

const RETRY_MS = 100;
const CONFIG = JSON.stringify({
  seats: {
    pi: { policy: 'auto' },
    'claude-code': { policy: 'auto' },
    'stand-in': { harness: 'pi', executable: resolve('test/e2e/stand-in/pi'), policy: 'auto' },
  },
});

/** The server under test, and what has been found wrong with it. */
export class Rig {
  readonly findings: { check: Check; problem: string }[] = [];
  readonly admin: DecklogClient;

  private constructor(
    readonly server: ServerProcess,
    readonly model: ScriptedModel,
  ) {
    this.admin = new DecklogClient({ url: server.url, token: server.adminToken });
  }

  static async start(eventStoreUrl?: string): Promise<Rig> {
    const model = await ScriptedModel.start();
    const server = await ServerProcess.start({
      config: CONFIG,
      eventStoreUrl,
      env: { ANTHROPIC_API_KEY: DUMMY_KEY, ANTHROPIC_BASE_URL: model.url, DECKLOG_TASK_LEASE_SECONDS: '10' },
      nodeFlags: ['--expose-gc', '--import', resolve('test/soak/probe.js')],
    });
    return new Rig(server, model);
  }

  require(check: Check, holds: boolean, problem: string): void {
    if (!holds) this.findings.push({ check, problem });
  }

  async caller(id: string, role: Role): Promise<ClientOptions> {
    const { token } = await this.admin.createActor({ id, role });
    return { url: this.server.url, token, maxRetryDelayMs: RETRY_MS };
  }

  /** Agents and checks note what they do in the workspace, which is a record that the server has no hand in. */
  tally(file: string): (line: string) => number {
    const path = join(this.server.workspace, file);
    const counts = new Map<string, number>();
    for (const line of existsSync(path) ? readFileSync(path, 'utf8').split('\n') : [])
      counts.set(line, (counts.get(line) ?? 0) + 1);
    return (line) => counts.get(line) ?? 0;
  }

  async kill(): Promise<void> {
    const { code, signal } = await this.server.kill();
    this.require('errors', signal === 'SIGKILL', `The server ended by itself (${code ?? signal}).`);
    this.readServerLog();
  }

  readServerLog(): void {
    for (const line of this.server.stderr.split('\n'))
      this.require('errors', !/^\{"level":"(error|fatal)"|Warning: /.test(line), line);
  }
}

export async function throughOutages<Answer>(call: () => Promise<Answer>): Promise<Answer> {
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (!isPassing(error)) throw error;
      await sleep(RETRY_MS);
    }
  }
}

/** For a read of something that may have been lost. */
export function unlessMissing(error: { code?: string }): undefined {
  if (error.code !== 'not_found') throw error;
}
