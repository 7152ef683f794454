import { bareClientLog } from '../rivals/bare-client-log.js';
import { startBareHttpLog } from '../rivals/bare-http-log.js';
import { bareSqliteRowsPerSecond } from '../rivals/bare-sqlite.js';
import { startBothLogs } from '../rivals/both-logs.js';
import { startDecklogLog, type DecklogLog } from '../rivals/decklog-log.js';
import { startRedisLog } from '../rivals/redis-log.js';
import { someLines, type WrittenLog } from '../rivals/rival-log.js';
import { inTurn, median, timed, type Comparison } from '../support/figures.js';
import { cpuMs, untilIdle } from '../support/processes.js';
import type { Setting } from '../support/setting.js';

const SECONDS = 3;
const LINES_OF_A_REPORTER = 2000;

interface Rate {
  perSecond: number;
  cpuMicroseconds: number;
}

/** Each writer has a stream of its own, and waits for one answer before it sends the next request. */
async function write(
  log: WrittenLog,
  writers: number,
  linesPerRequest: number,
  seconds: number,
): Promise<Rate> {
  const streams = await Promise.all(Array.from({ length: writers }, () => log.createStream()));
  const cpuBefore = cpuMs(log.pid);
  const end = performance.now() + seconds * 1000;
  let lines = 0;
  const elapsedMs = await timed(() =>
    Promise.all(
      streams.map(async (stream) => {
        for (; performance.now() < end; lines += linesPerRequest)
          await stream.append(someLines(linesPerRequest));
      }),
    ),
  );
  if (log.pid) await untilIdle(log.pid);
  return {
    perSecond: (1000 * lines) / elapsedMs,
    cpuMicroseconds: (1000 * (cpuMs(log.pid) - cpuBefore)) / lines,
  };
}

function medianRate(rates: Rate[]): number {
  return median(rates.map(({ perSecond }) => perSecond));
}

function beside(rival: 'bare HTTP' | 'Redis', unit: string, decklog: Rate[], theirs: Rate[]): Comparison {
  const work = rival === 'Redis' ? '… beside the ceiling' : '… beside the floor for a server';
  return { work, unit, decklog: medianRate(decklog), against: { name: rival, figure: medianRate(theirs) } };
}

/** The documented way to report from code. A call waits for nothing, and the clock runs until all is durable. */
async function linesPerSecondOfClient(
  { client, pid }: DecklogLog,
  reporters: number,
  lines: number,
): Promise<number> {
  const report = async (): Promise<void> => {
    const reporter = client.report({ capability: 'bench', title: 'Bench' });
    for (const line of someLines(lines)) reporter.log(line);
    await reporter.complete();
  };
  const elapsedMs = await timed(() => Promise.all(Array.from({ length: reporters }, report)));
  await untilIdle(pid);
  return (1000 * reporters * lines) / elapsedMs;
}

/** A rival with a log of its own says nothing of EventStoreDB, so there the floor is its own client. */
async function* writesToEventStore(
  setting: Setting,
  url: string,
  redis: WrittenLog,
): AsyncGenerator<Comparison> {
  const seconds = SECONDS * setting.scale;
  await using log = await startDecklogLog(setting);
  await using bare = bareClientLog(url);
  for (const rival of [log, bare, redis]) await write(rival, 50, 1, 2 * seconds);

  for (const [work, writers, lines, bound] of [
    ['50 reporters, one event a request', 50, 1, { atLeast: 0.4 }],
    ['One reporter, the same', 1, 1, undefined],
    ['Reports of 100 events, 4 at a time', 4, 100, undefined],
  ] as const) {
    const { decklog, floor, ceiling } = await inTurn(setting.rounds, {
      decklog: () => write(log, writers, lines, seconds),
      floor: () => write(bare, writers, lines, seconds),
      ceiling: () => write(redis, writers, lines, seconds),
    });
    const against = { name: 'bare client', figure: medianRate(floor) };
    yield { work, unit: 'events/s', decklog: medianRate(decklog), against, bound };
    yield beside('Redis', 'events/s', decklog, ceiling);
    yield {
      work: '… server CPU for each',
      unit: 'µs',
      decklog: median(decklog.map((rate) => rate.cpuMicroseconds)),
    };
  }
}

export async function* writes(setting: Setting): AsyncGenerator<Comparison> {
  await using redis = await startRedisLog();
  if (setting.eventStoreUrl) return yield* writesToEventStore(setting, setting.eventStoreUrl, redis);
  const seconds = SECONDS * setting.scale;
  await using logs = await startBothLogs(setting);
  await using bare = await startBareHttpLog();
  for (const log of [logs.decklog, logs.peer, bare, redis]) await write(log, 50, 1, seconds);

  for (const [work, writers, atLeast] of [
    ['50 reporters, one event a request', 50, 4],
    ['One reporter, the same', 1, 2.5],
  ] as const) {
    const { decklog, peer, floor, ceiling } = await inTurn(setting.rounds, {
      decklog: () => write(logs.decklog, writers, 1, seconds),
      peer: () => write(logs.peer, writers, 1, seconds),
      floor: () => write(bare, writers, 1, seconds),
      ceiling: () => write(redis, writers, 1, seconds),
    });
    const figures = (field: keyof Rate) => ({
      decklog: median(decklog.map((rate) => rate[field])),
      against: { name: 'peer', figure: median(peer.map((rate) => rate[field])) },
    });
    yield { work, unit: 'writes/s', ...figures('perSecond'), bound: { atLeast } };
    yield {
      work: '… bare HTTP in Decklog’s place',
      unit: 'writes/s',
      ...figures('perSecond'),
      decklog: medianRate(floor),
    };
    yield beside('bare HTTP', 'writes/s', decklog, floor);
    yield beside('Redis', 'writes/s', decklog, ceiling);
    yield { work: '… server CPU for each', unit: 'µs', ...figures('cpuMicroseconds') };
  }

  for (const writers of [1, 4]) {
    const { decklog, sqlite, floor, ceiling } = await inTurn(setting.rounds, {
      decklog: () => write(logs.decklog, writers, 100, seconds),
      floor: () => write(bare, writers, 100, seconds),
      ceiling: () => write(redis, writers, 100, seconds),
      sqlite: async () => bareSqliteRowsPerSecond(100, seconds),
    });
    yield {
      work: `Reports of 100 events, ${writers} at a time`,
      unit: 'events/s',
      decklog: medianRate(decklog),
      against: { name: 'bare SQLite', figure: median(sqlite) },
      bound: { atLeast: 0.5 },
    };
    yield beside('bare HTTP', 'events/s', decklog, floor);
    yield beside('Redis', 'events/s', decklog, ceiling);
  }

  const { decklog, ceiling } = await inTurn(setting.rounds, {
    decklog: () => linesPerSecondOfClient(logs.decklog, 50, LINES_OF_A_REPORTER * setting.scale),
    ceiling: () => write(redis, 50, 100, seconds),
  });
  yield {
    work: '50 reporters of the client, which batches, one line a call',
    unit: 'events/s',
    decklog: median(decklog),
    against: { name: 'Redis', figure: medianRate(ceiling) },
  };
}
