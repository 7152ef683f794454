import assert from 'node:assert/strict';
import { EventEmitter, once } from 'node:events';
import { startBothLogs } from '../rivals/both-logs.js';
import { fill, someLines, type RivalStream } from '../rivals/rival-log.js';
import { inTurn, median, percentile, type Comparison } from '../support/figures.js';
import { untilIdle } from '../support/processes.js';
import type { Setting } from '../support/setting.js';

const SAMPLES = 1000;
const LONG_STREAM = 250_000;

/** From just before the request until a subscriber has parsed the event. One write is in flight at a time. */
async function sample(stream: RivalStream, count: number): Promise<number[]> {
  const arrivals = new EventEmitter();
  const leave = await stream.follow((line) => arrivals.emit('line', line, performance.now()));
  const samples: number[] = [];
  while (samples.length < count) {
    const lines = someLines(1);
    const sentAt = performance.now();
    const [[line, arrivedAt]] = await Promise.all([once(arrivals, 'line'), stream.append(lines)]);
    assert.equal(line, lines[0]);
    samples.push(arrivedAt - sentAt);
  }
  leave();
  return samples;
}

export async function* latency(setting: Setting): AsyncGenerator<Comparison> {
  const count = SAMPLES * setting.scale;
  const length = LONG_STREAM * setting.scale;
  await using logs = await startBothLogs(setting);
  const long = await logs.decklog.createStream();
  await fill(long, length, 100);
  for (const log of [logs.decklog, logs.peer]) await sample(await log.createStream(), 3 * count);

  await untilIdle(logs.decklog.pid);
  const rounds = await inTurn(setting.rounds, {
    empty: async () => sample(await logs.decklog.createStream(), count),
    long: () => sample(long, count),
    peer: async () => sample(await logs.peer.createStream(), count),
  });
  for (const percent of [50, 99]) {
    const of = (name: keyof typeof rounds) =>
      median(rounds[name].map((samples) => percentile(samples, percent)));
    yield {
      work: `Write to live subscriber, p${percent}`,
      unit: 'ms',
      decklog: of('empty'),
      against: { name: 'peer', figure: of('peer') },
      bound: { atMost: 1 },
    };
    yield {
      work: `… at ${length.toLocaleString('en')} events`,
      unit: 'ms',
      decklog: of('long'),
      against: { name: 'empty', figure: of('empty') },
      bound: { atMost: 1.2 },
    };
  }
}
