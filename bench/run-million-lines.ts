// `decklog run` of a million lines: once with the server up, and once through a kill and a minute's outage.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { DecklogClient } from '../libs/client/index.js';
import { ServerProcess } from '../test/support/server-process.js';
import { until } from '../test/support/until.js';
import { peakRssMb } from './support/processes.js';

const LINES = 1_000_000;
const MAX_RSS_MB = 150;
const lineOf = (number: number): string => `line ${number} of the output of a long and talkative build`;

const server = await ServerProcess.start();
const client = new DecklogClient({ url: server.url, token: server.adminToken });

async function countLines(id: string): Promise<number> {
  let lines = 0;
  for (let after = 0, more = true; more;) {
    const page = await client.listExecutionEvents(id, { after });
    for (const event of page.events)
      if (event.type === 'execution.log') assert.equal(event.data.message, lineOf(++lines));
    ({ last_sequence: after, more } = page);
  }
  return lines;
}

async function measure(outageSeconds: number): Promise<{ lines: number; peakRssMb: number }> {
  const title = `outage of ${outageSeconds} s`;
  const command = ['seq', '-f', lineOf(0).replace('0', '%.0f'), String(LINES)];
  const env = { PATH: process.env.PATH, DECKLOG_URL: server.url, DECKLOG_TOKEN: server.adminToken };
  const began = performance.now();
  const run = spawn(process.execPath, ['dist/apps/cli/main.js', 'run', '--title', title, '--', ...command], {
    env,
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  let rssMb = 0;
  const sampling = setInterval(() => (rssMb = Math.max(rssMb, peakRssMb(run.pid))), 50);
  const exited = once(run, 'exit').finally(() => clearInterval(sampling));
  const { id } = await until(async () =>
    (await client.listExecutions()).executions.find((one) => one.title === title && one.last_sequence > 1000),
  );
  if (outageSeconds > 0) {
    await server.kill();
    await delay(outageSeconds * 1000);
    await server.restart();
  }
  assert.deepEqual(await exited, [0, null]);
  const seconds = Math.round((performance.now() - began) / 1000);
  assert.equal((await client.getExecution(id)).state, 'succeeded');
  const result = { outageSeconds, lines: await countLines(id), seconds, peakRssMb: Math.round(rssMb) };
  console.log(result);
  return result;
}

try {
  for (const outageSeconds of [0, 60]) {
    const { lines, peakRssMb } = await measure(outageSeconds);
    assert.equal(lines, LINES);
    assert.ok(peakRssMb < MAX_RSS_MB, `decklog run took ${peakRssMb} MB`);
  }
} finally {
  await server.dispose();
}
