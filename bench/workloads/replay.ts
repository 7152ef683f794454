import assert from 'node:assert/strict';
import { startBothLogs } from '../rivals/both-logs.js';
import { fill } from '../rivals/rival-log.js';
import { inTurn, median, timed, type Comparison } from '../support/figures.js';
import { startServerScript, untilIdle } from '../support/processes.js';
import type { Setting } from '../support/setting.js';

const EVENTS = 100_000;

/** Both store a request's events together, so how a stream was written decides how fast it is read. */
export async function* replay(setting: Setting): AsyncGenerator<Comparison> {
  const events = EVENTS * setting.scale;
  await using logs = await startBothLogs(setting);
  const script = new URL('../rivals/bare-pages-server.js', import.meta.url);
  await using memory = await startServerScript(script, logs.decklog.url);
  const perSecond = (read: () => Promise<number>) => async () =>
    (1000 * events) / (await timed(async () => assert.equal(await read(), events)));

  for (const linesPerRequest of [100, 1]) {
    const [ours, theirs] = [await logs.decklog.createStream(), await logs.peer.createStream()];
    await Promise.all([ours, theirs].map((stream) => fill(stream, events, linesPerRequest)));
    await ours.page(memory.url);
    await untilIdle(logs.decklog.pid);
    const { decklog, peer, pages, floor, text } = await inTurn(3 * setting.rounds, {
      decklog: perSecond(() => ours.replay()),
      peer: perSecond(() => theirs.replay()),
      pages: perSecond(() => ours.page()),
      floor: perSecond(() => ours.page(memory.url)),
      text: perSecond(() => ours.download()),
    });
    const row = (work: string, rates: number[]): Comparison => ({
      work,
      unit: 'events/s',
      decklog: median(rates),
      against: { name: 'peer', figure: median(peer) },
    });
    const work = `Replay of ${events.toLocaleString('en')} events, written ${linesPerRequest} a request`;
    yield { ...row(work, decklog), bound: { atLeast: 2 } };
    yield row('… in pages of 500 whole events', pages);
    yield row('… the limit for those: the same pages from a bare server’s memory', floor);
    yield row('… its lines alone, as text', text);
  }
}
