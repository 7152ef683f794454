import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { startDecklogLog } from '../rivals/decklog-log.js';
import { someLines } from '../rivals/rival-log.js';
import { inTurn, median, timed, type Comparison } from '../support/figures.js';
import type { Setting } from '../support/setting.js';

const EVENTS_PER_SECOND = 10_000;
const REQUESTS = 100;
/** People's requests come with pauses, in which the other program gets ahead. */
const PAUSE_MS = 15;

/** Times requests while another program writes to the same EventStoreDB, and while it rests. */
export async function* sharing(setting: Setting): AsyncGenerator<Comparison> {
  if (!setting.eventStoreUrl) return;
  await using decklog = await startDecklogLog(setting);
  const stream = await decklog.createStream();
  const requests = { 'A read': () => decklog.list(), 'A write': () => stream.append(someLines(1)) };
  const timeEach = async (count = REQUESTS * setting.scale): Promise<number[]> => {
    const medians = [];
    for (const request of Object.values(requests)) {
      const times = [];
      while (times.length < count) times.push(await delay(PAUSE_MS).then(() => timed(request)));
      medians.push(median(times));
    }
    return medians;
  };

  for (let warming = 0; warming < 1000; warming++)
    await Promise.all(Object.values(requests).map((one) => one()));
  for (const perAppend of [100, 10, 1]) {
    const args = [setting.eventStoreUrl, String(EVENTS_PER_SECOND), String(perAppend)];
    const neighbour = fork(new URL('../rivals/neighbour.ts', import.meta.url), args);
    const rates: number[] = [];
    await once(neighbour, 'message');
    const { usual, beside } = await inTurn(setting.rounds, {
      usual: () => timeEach(),
      async beside() {
        neighbour.send('write');
        const times = await timeEach();
        neighbour.send('rest');
        rates.push((await once(neighbour, 'message'))[0]);
        return times;
      },
    }).finally(() => neighbour.kill());

    yield { work: `Another program, in appends of ${perAppend}`, unit: 'events/s', decklog: median(rates) };
    for (const [index, name] of Object.keys(requests).entries()) {
      const of = (rounds: number[][]) => median(rounds.map((medians) => medians[index]!));
      const against = { name: 'usual', figure: of(usual) };
      yield {
        work: `… ${name.toLowerCase()} beside it`,
        unit: 'ms',
        decklog: of(beside),
        against,
        bound: { atMost: 2 },
      };
    }
  }
}
