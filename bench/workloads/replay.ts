import assert from 'node:assert/strict';
import { startBothLogs } from '../rivals/both-logs.js';
import { fill, type RivalStream } from '../rivals/rival-log.js';
import { inTurn, median, timed, type Comparison } from '../support/figures.js';
import { untilIdle } from '../support/processes.js';
import type { Setting } from '../support/setting.js';

const EVENTS = 100_000;

/** Both store a request's events together, so how a stream was written decides how fast it is read. */
export async function* replay(setting: Setting): AsyncGenerator<Comparison> {
  const events = EVENTS * setting.scale;
  await using logs = await startBothLogs(setting);
  const perSecond = async (stream: RivalStream) =>
    (1000 * events) / (await timed(async () => assert.equal(await stream.replay(), events)));

  for (const linesPerRequest of [100, 1]) {
    const [ours, theirs] = [await logs.decklog.createStream(), await logs.peer.createStream()];
    await Promise.all([ours, theirs].map((stream) => fill(stream, events, linesPerRequest)));
    await untilIdle(logs.decklog.pid);
    const { decklog, peer } = await inTurn(setting.rounds, {
      decklog: () => perSecond(ours),
      peer: () => perSecond(theirs),
    });
    yield {
      work: `Replay of ${events.toLocaleString('en')} events, written ${linesPerRequest} a request`,
      unit: 'events/s',
      decklog: median(decklog),
      against: { name: 'peer', figure: median(peer) },
      bound: { atLeast: 2 },
    };
  }
}
