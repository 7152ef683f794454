import { readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import type { WebSocket } from 'ws';
import { until } from '../../test/support/until.js';
import { percentile, type Comparison } from '../support/figures.js';
import { observe } from '../support/observer.js';
import { cpuMs } from '../support/processes.js';
import { startDecklog, storedBytes, type Setting } from '../support/setting.js';
import { SyntheticHost, type SyntheticAgent } from '../support/synthetic-host.js';

const AGENTS = 1000;
const WORDS_PER_SECOND = 25;
const WORDS_PER_ANSWER = 250;
const WARM_UP_WORDS = 50;
const AGENTS_STARTED_AT_ONCE = 10;
/** English, at about six bytes for a word and its space. */
export const WORDS = readFileSync('docs/security.md', 'utf8')
  .match(/[A-Za-z]+[,.]?/g)!
  .map((word) => `${word} `);

interface Watched {
  agent: SyntheticAgent;
  socket: WebSocket;
}

/**
 * One answer from each agent. Words come unevenly, so that no length of the host's window is favoured. A word's delay
 * counts from when it was due, so that a stall of this process cannot hide one of the server's.
 */
async function speak(all: Watched[], length: number): Promise<{ delays: number[]; bytes: number }> {
  const delays: number[] = [];
  const script = all.flatMap(({ agent, socket }) => {
    let [due, seen] = [Math.random() * 1000, 0];
    const first = Math.floor(Math.random() * WORDS.length);
    const words = Array.from({ length }, (_, index) => ({
      agent,
      text: WORDS[(first + index) % WORDS.length]!,
      due: (due += (Math.random() * 2000) / WORDS_PER_SECOND),
      isLast: index === length - 1,
    }));
    socket.removeAllListeners('message').on('message', (frame) => {
      const { type, content } = JSON.parse(frame.toString()).data;
      if (type !== 'text-delta') return;
      for (let left = content[0].text.length; left > 0; left -= words[seen++]!.text.length)
        delays.push(performance.now() - began - words[seen]!.due);
    });
    return words;
  });
  script.sort((one, other) => one.due - other.due);
  const began = performance.now();
  for (const { agent, text, due, isLast } of script) {
    while (began + due > performance.now()) await delay(1);
    agent.stream(text);
    if (isLast) agent.endMessage();
  }
  await until(() => delays.length === script.length);
  return { delays, bytes: script.reduce((sum, { text }) => sum + text.length, 0) };
}

/** Agents that answer at a model's pace, each with an observer. On EventStoreDB a second server stands by. */
export async function* speaking(setting: Setting): AsyncGenerator<Comparison> {
  await using server = await startDecklog(setting);
  await using second = setting.eventStoreUrl ? await startDecklog(setting, server) : undefined;
  const host = await SyntheticHost.join(server);
  const all: Watched[] = [];
  const startOne = async () => {
    const agent = await host.startAgent();
    all.push({ agent, socket: await observe(server, agent.conversation) });
  };
  while (all.length < AGENTS * setting.scale)
    await Promise.all(Array.from({ length: AGENTS_STARTED_AT_ONCE }, startOne));
  await speak(all, WARM_UP_WORDS);

  const pids = [server.pid, second?.pid];
  const [cpuBefore, logBefore] = [pids.map(cpuMs), storedBytes(server, 'log.db')];
  const { delays, bytes } = await speak(all, WORDS_PER_ANSWER);
  const [cpu = 0, secondCpu = 0] = pids.map(
    (pid, at) => (1000 * (cpuMs(pid) - cpuBefore[at]!)) / delays.length,
  );

  const work = `${all.length} agents at ${WORDS_PER_SECOND} words/s, host to observer, p99`;
  yield { work, unit: 'ms', decklog: percentile(delays, 99), bound: { atMost: 100 } };
  yield { work: '… p50', unit: 'ms', decklog: percentile(delays, 50) };
  yield { work: '… server CPU for each word', unit: 'µs', decklog: cpu };
  const against = { name: 'the first', figure: cpu };
  yield second
    ? { work: '… of a second server, where nobody watches', unit: 'µs', decklog: secondCpu, against }
    : {
        work: `… in the log, for each byte of an answer of ${WORDS_PER_ANSWER} words`,
        unit: 'bytes',
        decklog: (storedBytes(server, 'log.db') - logBefore) / bytes,
        bound: { atMost: 15 },
      };
  await host.leave();
}
