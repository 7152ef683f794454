// Times an agent's start and a build, in the sandbox and with it off, in turn.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pino } from 'pino';
import { loadHostConfig } from '../../libs/agent-host/config/load-host-config.js';
import { openHost } from '../../libs/agent-host/index.js';
import type { Host, Observation } from '../../libs/contracts/index.js';
import { scrubbedEnv } from '../../test/support/harnesses.js';
import { inTurn, median, timed, type Comparison } from '../support/figures.js';
import type { Setting } from '../support/setting.js';

let onObservation: (observation: Observation) => void;

async function open(root: string, sandbox?: 'off'): Promise<Host> {
  const dataDir = join(root, sandbox ?? 'on');
  const config = await loadHostConfig({ dataDir, workspaces: [], cwd: join(root, 'workspace') });
  const workspaces = config.workspaces.map((each) => ({
    ...each,
    sandbox: { read: [resolve('node_modules')] },
  }));
  // No prompt is sent, so there need be no model.
  const env = scrubbedEnv('http://127.0.0.1:1', root);
  const host = await openHost({
    config: { ...config, workspaces, sandbox },
    dataDir,
    env,
    hidden: [],
    log: pino({ level: 'silent' }),
  });
  host.connect({
    observe: ({ observation }) => Promise.resolve(onObservation(observation)),
    readAttachment: () => assert.fail(),
  });
  assert.equal((await host.inventory()).seats[0]?.isolation === 'sandbox', !sandbox);
  return host;
}

function observed(type: Observation['type']): Promise<void> {
  return new Promise((done, fail) => {
    onObservation = (observation) => {
      if (observation.type === 'harness-lost') fail(new Error(observation.problem));
      if (observation.type === type) done();
    };
  });
}

async function start(host: Host, seat: string): Promise<number> {
  const run = { conversation: randomUUID(), execution: randomUUID(), cohortRef: randomUUID() };
  const session = { nativeSession: randomUUID(), resume: false, notAfter: '2999-01-01T00:00:00Z' };
  const elapsed = await timed(() => {
    host.perform({ type: 'start', id: 'start', seat, workspace: 'main', ...run, ...session });
    return observed('harness-ready');
  });
  host.perform({ type: 'force-stop', id: 'stop', stop: 'stop', ...run });
  await observed('cohort-ended');
  return elapsed;
}

/** Compiles a part of Decklog, and then copies its sources file by file, as a build of many small steps would. */
async function build(host: Host): Promise<number> {
  const tsc = `node ${resolve('node_modules/typescript/bin/tsc')} --noCheck --noResolve --ignoreConfig --outDir out`;
  const command = `${tsc} $(find libs -name '*.ts') && find libs -name '*.ts' -exec cp {} out \\;`;
  // It is timed from inside, since a check's start and end have a row of their own.
  const output = await check(host, `began=$(date +%s%3N) && ${command} && echo $(($(date +%s%3N) - began))`);
  return Number(output);
}

async function check(host: Host, command: string): Promise<string> {
  const { exit, output } = await host.runCheck({
    id: randomUUID(),
    workspace: 'main',
    command,
    timeoutSeconds: 600,
  });
  assert.equal(exit, 0, output);
  return output;
}

const WORKS: Record<string, (host: Host) => Promise<number>> = {
  'A start of Claude Code': (host) => start(host, 'claude-code'),
  'A start of pi': (host) => start(host, 'pi'),
  'The start and end of a check': (host) => timed(() => check(host, 'true')),
  'A build': build,
};

export async function* sandbox({ rounds }: Setting): AsyncGenerator<Comparison> {
  const root = mkdtempSync(join(tmpdir(), 'decklog-bench-'));
  cpSync('libs/agent-host', join(root, 'workspace/libs'), { recursive: true });
  const [off, on] = [await open(root, 'off'), await open(root)];
  try {
    for (const [name, work] of Object.entries(WORKS)) {
      const times = await inTurn(3 * rounds, { off: () => work(off), on: () => work(on) });
      const against = { name: 'with it off', figure: median(times.off) };
      yield { work: `${name}, in the sandbox`, unit: 'ms', decklog: median(times.on), against };
    }
  } finally {
    await Promise.all([off.close(), on.close()]);
    rmSync(root, { recursive: true });
  }
}
