// Measures the built server from outside, beside its rivals, and prints the table of docs/performance.md.
import { availableParallelism, cpus, loadavg, totalmem } from 'node:os';
import { resolve } from 'node:path';
import { Argument, program } from 'commander';
import { TABLE_HEAD, tableRow } from './support/figures.js';
import type { Setting, Workload } from './support/setting.js';
import { commands } from './workloads/commands.js';
import { crowd } from './workloads/crowd.js';
import { fanOut } from './workloads/fan-out.js';
import { growth } from './workloads/growth.js';
import { largeRepository } from './workloads/large-repository.js';
import { latency } from './workloads/latency.js';
import { lists } from './workloads/lists.js';
import { replay } from './workloads/replay.js';
import { searches } from './workloads/searches.js';
import { sharing } from './workloads/sharing.js';
import { speaking } from './workloads/speaking.js';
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
};

await program
  .name('npm run bench --')
  .addArgument(new Argument('[workloads...]', 'all, if none is named').choices(Object.keys(WORKLOADS)))
  .option('--rounds <count>', 'each figure is the median of this many', Number, 5)
  .option('--scale <factor>', 'multiplies sizes and durations', Number, 1)
  .option('--event-store-url <url>', 'an EventStoreDB that you can throw away')
  .option('--profiles <folder>', "saves the server's CPU profiles", (folder) => resolve(folder))
  .action(async (names: string[], setting: Setting) => {
    const log = setting.eventStoreUrl ? 'EventStoreDB' : 'the embedded log';
    console.log(
      `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}, ${log}.`,
      `Load ${loadavg()[0]} at the start. Medians of ${setting.rounds} rounds, at scale ${setting.scale}.\n`,
    );
    console.log(TABLE_HEAD);
    for (const [name, workload] of Object.entries(WORKLOADS)) {
      if (names.length > 0 && !names.includes(name)) continue;
      for await (const comparison of workload(setting)) console.log(tableRow(comparison));
    }
  })
  .parseAsync();
