import { Command, Option } from 'commander';
import { JSON_FLAG } from '../output.js';
import type { WorkerFlags } from '../tasks/run-worker.js';
import { wholeNumber } from '../whole-number.js';

export function workerCommand(): Command {
  return new Command('worker')
    .description('work on tasks, one at a time, until stopped')
    .addOption(
      new Option('--kind <kind>', 'cli runs agents on the server; api asks a model provider')
        .choices(['cli', 'api'])
        .default('cli'),
    )
    .option('--name <a.b.c>', 'a name of its own, under which it resumes its task after a crash')
    .addOption(
      new Option('--provider <name>', 'for api (default: anthropic)').choices(['anthropic', 'openai']),
    )
    .option('--model <name>', 'for api; needed with openai')
    .option('--max-tokens <number>', 'for api: the longest answer (default: 16000)', wholeNumber(1, 999_999))
    .option('--once', 'end after one attempt')
    .option(...JSON_FLAG)
    .action(async (flags: WorkerFlags) => (await import('../tasks/run-worker.js')).runWorker(flags));
}
