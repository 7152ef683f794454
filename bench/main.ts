// Measures the built server from outside, beside its rivals, and prints the table of docs/performance.md.
import { availableParallelism, cpus, loadavg, totalmem } from 'node:os';
import { resolve } from 'node:path';
import { Argument, program } from 'commander';
import { TABLE_HEAD, tableRow } from './support/figures.js';
import type { Setting, Workload } from './support/setting.js';
import { commands } from './workloads/commands.js';
import { crowd } from './workloads/crowd.js';
import { fanOut } from './workloads/fan-out.js';
import { features } from './workloads/features.js';
import { growth } from './workloads/growth.js';
import { imports } from './workloads/imports.js';
import { largeRepository } from './workloads/large-repository.js';
import { latency } from './workloads/latency.js';
import { lists } from './workloads/lists.js';
import { longRun } from './workloads/long-run.js';
import { replay } from './workloads/replay.js';
import { sandbox } from './workloads/sandbox.js';
import { scrolling } from './workloads/scrolling.js';
import { searchIndex } from './workloads/search-index.js';
import { searches } from './workloads/searches.js';
import { sharing } from './workloads/sharing.js';
import { speaking } from './workloads/speaking.js';
import { stops } from './workloads/stops.js';
import { storage } from './workloads/storage.js';
import { streaming } from './workloads/streaming.js';
import { turns } from './workloads/turns.js';
import { writes } from './workloads/writes.js';

const WORKLOADS: Record<string, Workload> = {
  commands,
  turns,
  repository: largeRepository,
  writes,
  latency,
  replay,
  'fan-out': fanOut,
  crowd,
  streaming,
  speaking,
  storage,
  growth,
  lists,
  searches,
  sharing,
  features,
};
/** Each takes minutes, and runs only if it is named. */
const LONG_WORKLOADS: Record<string, Workload> = {
  sandbox,
  stops,
  imports,
  'long-run': longRun,
  'search-index': searchIndex,
  scrolling,
};
const ALL = { ...LONG_WORKLOADS, ...WORKLOADS };

await program
  .name('npm run bench --')
  .addArgument(
    new Argument('[workloads...]', 'all but the long ones, if none is named').choices(Object.keys(ALL)),
  )
  .option('--rounds <count>', 'each figure is the median of this many', Number, 5)
  .option('--scale <factor>', 'multiplies sizes and durations', Number, 1)
  .option('--event-store-url <url>', 'an EventStoreDB that you can throw away')
  .option('--profiles <folder>', "saves the server's CPU profiles", (folder) => resolve(folder))
  .option('--only <pattern>', 'the rows of "features" to time', (pattern) => new RegExp(pattern, 'i'))
  .action(async (names: string[], setting: Setting) => {
    const log = setting.eventStoreUrl ? 'EventStoreDB' : 'the embedded log';
    console.log(
      `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}, ${log}.`,
      `Load ${loadavg()[0]} at the start. Medians of ${setting.rounds} rounds, at scale ${setting.scale}.\n`,
    );
    console.log(TABLE_HEAD);
    for (const name of names.length > 0 ? names : Object.keys(WORKLOADS))
      for await (const row of ALL[name](setting)) console.log(typeof row === 'string' ? row : tableRow(row));
  })
  .parseAsync();
