import { setTimeout as delay } from 'node:timers/promises';
import type { WebSocket } from 'ws';
import { until } from '../../test/support/until.js';
import { someText } from '../rivals/rival-log.js';
import { inTurn, median, percentile, type Comparison } from '../support/figures.js';
import { observe } from '../support/observer.js';
import { cpuMs, peakRssMb } from '../support/processes.js';
import { startDecklog, storedBytes, type Setting } from '../support/setting.js';
import { SyntheticHost, type SyntheticAgent } from '../support/synthetic-host.js';

const CONVERSATIONS = 200;
const DELTA_INTERVAL_MS = 20;
const DELTA_BYTES = 16;
const SECONDS = 5;
const DELTAS = (SECONDS * 1000) / DELTA_INTERVAL_MS;

interface Watched {
  agent: SyntheticAgent;
  socket: WebSocket;
}

/**
 * One message from each agent. A delta's delay counts from when it was due, not from when it was sent,
 * so that a stall of this process cannot hide one of the server's.
 */
async function streamMessages(all: Watched[]): Promise<number[]> {
  const began = performance.now();
  const dueAt = (turn: number) => began + (turn * DELTA_INTERVAL_MS) / all.length;
  const delays: number[] = [];
  for (const [place, { socket }] of all.entries()) {
    let seen = 0;
    socket.removeAllListeners('message').on('message', (frame) => {
      const { type, content } = JSON.parse(frame.toString()).data;
      if (type !== 'text-delta') return;
      const now = performance.now();
      for (let left = content[0].text.length; left > 0; left -= DELTA_BYTES)
        delays.push(now - dueAt(all.length * seen++ + place));
    });
  }
  for (let turn = 0; turn < DELTAS * all.length; turn += 1) {
    if (dueAt(turn) > performance.now()) await delay(1);
    all[turn % all.length]?.agent.stream(someText(DELTA_BYTES));
  }
  for (const { agent } of all) agent.endMessage();
  await until(() => delays.length === DELTAS * all.length);
  return delays;
}

export async function* streaming(setting: Setting): AsyncGenerator<Comparison> {
  await using server = await startDecklog(setting);
  const host = await SyntheticHost.join(server);
  const all: Watched[] = [];
  while (all.length < CONVERSATIONS * setting.scale) {
    const agent = await host.startAgent();
    all.push({ agent, socket: await observe(server, agent.conversation) });
  }
  await streamMessages(all);
  const cpuBefore = cpuMs(server.pid);
  const { rounds } = await inTurn(setting.rounds, { rounds: () => streamMessages(all) });
  const cpuMicroseconds = (1000 * (cpuMs(server.pid) - cpuBefore)) / (setting.rounds * DELTAS * all.length);
  const delayAt = (percent: number) => median(rounds.map((delays) => percentile(delays, percent)));

  const work = `${all.length} conversations at ${1000 / DELTA_INTERVAL_MS} deltas/s, host to observer, p99`;
  yield { work, unit: 'ms', decklog: delayAt(99), bound: { atMost: 100 } };
  yield { work: '… p50', unit: 'ms', decklog: delayAt(50) };
  yield { work: '… server CPU for each delta', unit: 'µs', decklog: cpuMicroseconds };
  yield { work: "… the server's peak memory", unit: 'MB', decklog: peakRssMb(server.pid) };

  await host.leave();
  await server.stop();
  const textBytes = (setting.rounds + 1) * DELTAS * all.length * DELTA_BYTES;
  if (!setting.eventStoreUrl)
    yield {
      work: '… in the log, for each byte of text',
      unit: 'bytes',
      decklog: storedBytes(server, 'log.db') / textBytes,
    };
  yield {
    work: '… in the read models, the same',
    unit: 'bytes',
    decklog: storedBytes(server, 'read-models.db') / textBytes,
  };
}
