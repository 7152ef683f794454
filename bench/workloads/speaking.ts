import { startBareRelay } from '../rivals/bare-relay.js';
import { percentile, type Comparison } from '../support/figures.js';
import { observe } from '../support/observer.js';
import { cpuMs, startServerScript, untilIdle } from '../support/processes.js';
import { startDecklog, storedBytes, type Setting } from '../support/setting.js';
import { speak, WORDS_PER_SECOND, type Watched } from '../support/speech.js';
import { SyntheticHost } from '../support/synthetic-host.js';

const CROWDS = [100, 200, 400, 1000];
const WORDS_PER_ANSWER = 250;
const WARM_UP_WORDS = 50;
const AGENTS_STARTED_AT_ONCE = 10;
const FOLLOWER = new URL('../rivals/bare-follower.ts', import.meta.url);

/** Brings the agents up to a number, and has each give an answer. CPU is in µs for each word, of each process. */
async function answer(
  all: Watched[],
  count: number,
  startAgent: () => Promise<Watched>,
  pids: (number | undefined)[],
) {
  while (all.length < count)
    all.push(...(await Promise.all(Array.from({ length: AGENTS_STARTED_AT_ONCE }, startAgent))));
  await speak(all, WARM_UP_WORDS);
  const before = pids.map(cpuMs);
  const { delays } = await speak(all, WORDS_PER_ANSWER);
  const cpu = pids.map((pid, at) => (1000 * (cpuMs(pid) - before[at]!)) / (all.length * WORDS_PER_ANSWER));
  return { p99: percentile(delays, 99), cpu: cpu as [number, number, number, number] };
}

/** Agents that answer at a model's pace, each with an observer until those leave. On EventStoreDB a second server stands by. */
export async function* speaking(setting: Setting): AsyncGenerator<Comparison> {
  await using server = await startDecklog(setting);
  await using second = setting.eventStoreUrl ? await startDecklog(setting, server) : undefined;
  await using follower = second && (await startServerScript(FOLLOWER, second.eventStoreUrl!));
  await using relay = await startBareRelay();
  // A host takes 500 agents at most.
  await using one = await SyntheticHost.join(server);
  await using other = await SyntheticHost.join(server);
  let started = 0;
  const startAgent = async () => {
    const agent = await (started++ % 2 ? one : other).startAgent();
    return { agent, socket: await observe(server, agent.conversation) };
  };
  const [all, relayed]: [Watched[], Watched[]] = [[], []];
  const pids = [server.pid, process.pid, second?.pid, follower?.pid];
  for (const count of CROWDS.map((full) => full * setting.scale)) {
    const { p99, cpu } = await answer(all, count, startAgent, pids);
    const floor = await answer(relayed, count, relay.startAgent, [relay.pid]);
    const beside = (figure: number) => ({ name: 'bare relay', figure });
    const work = `${all.length} agents at ${WORDS_PER_SECOND} words/s, host to observer, p99`;
    yield { work, unit: 'ms', decklog: p99, bound: { atMost: 100 } };
    yield { work: '… beside the floor', unit: 'ms', decklog: p99, against: beside(floor.p99) };
    yield { work: '… server CPU for each word', unit: 'µs', decklog: cpu[0], against: beside(floor.cpu[0]) };
    yield { work: '… CPU of the host and the observers', unit: 'µs', decklog: cpu[1] };
    if (second) {
      const work = '… of a second server, whose clients do not watch';
      yield { work, unit: 'µs', decklog: cpu[2], against: { name: 'the first', figure: cpu[0] } };
      yield {
        work: '… beside its floor',
        unit: 'µs',
        decklog: cpu[2],
        against: { name: 'a bare follower', figure: cpu[3] },
      };
    } else if (count === CROWDS[0]! * setting.scale) {
      // A busy server joins more words in an event, so the smallest crowd is the worst case.
      const before = storedBytes(server, 'log.db');
      const { bytes } = await speak(all, WORDS_PER_ANSWER);
      const work = `… in the log, for each byte of an answer of ${WORDS_PER_ANSWER} words`;
      yield {
        work,
        unit: 'bytes',
        decklog: (storedBytes(server, 'log.db') - before) / bytes,
        bound: { atMost: 15 },
      };
    }
  }

  const answerWithout = async (leaving: Watched[]) => {
    for (const { socket } of leaving) socket.close();
    await untilIdle(server.pid);
    return answer(all, all.length, startAgent, pids);
  };
  const { p99 } = await answerWithout(all.filter((_, index) => index % 10 > 0));
  yield {
    work: `${all.length} agents of which a tenth are watched, p99`,
    unit: 'ms',
    decklog: p99,
    bound: { atMost: 100 },
  };
  const { cpu } = await answerWithout(all);
  yield {
    work: `${all.length} agents that nobody watches, server CPU for each word`,
    unit: 'µs',
    decklog: cpu[0],
  };
  if (second)
    yield {
      work: '… of a second server',
      unit: 'µs',
      decklog: cpu[2],
      against: { name: 'a bare follower', figure: cpu[3] },
    };
}
