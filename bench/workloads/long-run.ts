// `decklog run` of a million lines: once with the server up, and once through a kill and a minute's outage.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { DecklogClient } from '../../libs/client/index.js';
import type { ServerProcess } from '../../test/support/server-process.js';
import { until } from '../../test/support/until.js';
import type { Comparison } from '../support/figures.js';
import { peakRssMb } from '../support/processes.js';
import { startDecklog, type Setting } from '../support/setting.js';

const lineOf = (number: number): string => `line ${number} of the output of a long and talkative build`;

async function countLines(client: DecklogClient, id: string): Promise<number> {
  let lines = 0;
  for (let after = 0, more = true; more;) {
    const page = await client.listExecutionEvents(id, { after });
    for (const event of page.events)
      if (event.type === 'execution.log') assert.equal(event.data.message, lineOf(++lines));
    ({ last_sequence: after, more } = page);
  }
  return lines;
}

async function measure(server: ServerProcess, lines: number, outageSeconds: number): Promise<Comparison> {
  const client = new DecklogClient({ url: server.url, token: server.adminToken });
  const title = `outage of ${outageSeconds} s`;
  const command = ['seq', '-f', lineOf(0).replace('0', '%.0f'), String(lines)];
  const env = { PATH: process.env.PATH, DECKLOG_URL: server.url, DECKLOG_TOKEN: server.adminToken };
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
  assert.equal((await client.getExecution(id)).state, 'succeeded');
  assert.equal(await countLines(client, id), lines);
  const work = `Peak memory of \`decklog run\`, for ${lines.toLocaleString('en')} lines and an ${title}`;
  return { work, unit: 'MB', decklog: rssMb, bound: { atMost: 150 } };
}

export async function* longRun(setting: Setting): AsyncGenerator<Comparison> {
  await using server = await startDecklog(setting);
  for (const seconds of [0, 60])
    yield measure(server, Math.ceil(1e6 * setting.scale), seconds * setting.scale);
}
