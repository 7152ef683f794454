// Times an agent's start and a build, in the sandbox and with it off, in turn.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { cpSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { availableParallelism, cpus, loadavg, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pino } from 'pino';
import { loadHostConfig } from '../libs/agent-host/config/load-host-config.js';
import { openHost } from '../libs/agent-host/index.js';
import type { Host, Observation } from '../libs/contracts/index.js';
import { canRunPi, scrubbedEnv } from '../test/support/harnesses.js';
import { median, timed } from './support/figures.js';

const STARTS = 15;
const BUILDS = 9;
const root = mkdtempSync(join(tmpdir(), 'decklog-bench-'));
const workspace = join(root, 'workspace');
let onObservation: (observation: Observation) => void;

async function open(name: string, sandbox?: 'off'): Promise<Host> {
  const dataDir = join(root, name);
  const config = await loadHostConfig({ dataDir, workspaces: [], cwd: workspace });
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

mkdirSync(workspace);
cpSync('libs/agent-host', join(workspace, 'libs'), { recursive: true });
const hosts = [await open('off', 'off'), await open('on')];
const works: [string, number, (host: Host) => Promise<number>][] = [
  ['Start of Claude Code', STARTS, (host) => start(host, 'claude-code')],
  ['Start of pi', canRunPi() ? STARTS : 0, (host) => start(host, 'pi')],
  ['Start and end of a check', STARTS, (host) => timed(() => check(host, 'true'))],
  ['A build', BUILDS, build],
];
try {
  console.log('| Work | Sandbox off | Sandbox on | Added |\n| --- | --- | --- | --- |');
  for (const [name, rounds, work] of works.filter(([, rounds]) => rounds > 0)) {
    const samples = new Map(hosts.map((host) => [host, [] as number[]]));
    for (let round = 0; round < rounds; round += 1)
      for (const host of round % 2 ? hosts.toReversed() : hosts) samples.get(host)?.push(await work(host));
    const [off = 0, on = 0] = [...samples.values()].map((times) => Math.round(median(times)));
    console.log(`| ${name} | ${off} ms | ${on} ms | ${on - off} ms, ${(100 * (on / off - 1)).toFixed(1)}% |`);
  }
  console.log(
    `\nMedians, on ${availableParallelism()} cores of ${cpus()[0]?.model}, at a load of ${loadavg()[0]}.`,
  );
} finally {
  await Promise.all(hosts.map((host) => host.close()));
  rmSync(root, { recursive: true });
}
