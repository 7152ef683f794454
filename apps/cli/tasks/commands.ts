import { Option, type Command } from 'commander';
import { startOfTime } from '../audit/typed-time.js';
import {
  BUDGET_FLAG,
  choice,
  jsonCommand,
  MODEL_FLAG,
  REF_FLAG,
  repeated,
  THINKING_FLAG,
  wholeNumber,
} from '../terminal/flags.js';
import { unattended } from '../terminal/long-running.js';
import { TASK_ARGUMENT } from './find-task.js';
import type { WorkerFlags } from './run-worker.js';
import type * as Actions from './task-actions.js';

const CANCEL_FLAG = ['--cancel-on-exit', 'cancel the task if the wait is interrupted or times out'] as const;

export function addTaskCommands(program: Command): void {
  const task = program.command('task').description('hand work to whichever worker claims it');
  jsonCommand(task, 'submit', 'submit a task, and print its id')
    .argument('<prompt>', 'what to do; - reads it from standard input')
    .option('--title <text>', "a name for lists (default: the prompt's first line)")
    .option('--check <command>', 'a command that must pass; repeatable', repeated)
    .addOption(
      choice('--kind <kind>', 'cli runs an agent; api only asks a model (default: cli)', ['cli', 'api']),
    )
    .option('--seat <name>', 'the agent to run (default: the first that is ready)')
    .option(...MODEL_FLAG)
    .option(...THINKING_FLAG)
    .option('--workspace <name>', 'where it works (default: the first that is ready)')
    .addOption(
      choice('--isolation <kind>', 'whose files it changes (default: worktree, in a git workspace)', [
        'shared',
        'worktree',
      ]),
    )
    .option(...REF_FLAG)
    .option('--timeout <seconds>', 'for each attempt (default: 3600)', wholeNumber(1, 999_999))
    .option('--max-attempts <number>', 'how often it is tried (default: 3)', wholeNumber(1, 999_999))
    .option(
      '--fix-rounds <number>',
      'how often failed checks go back to the agent (default: 3)',
      wholeNumber(0, 20),
    )
    .option(BUDGET_FLAG[0], "the most that it may spend (default: the seat's, or 10)", BUDGET_FLAG[2])
    .option('--after <task>', 'wait for this task, and start from its work; repeatable', repeated)
    .option('--land', 'land its work once it is completed')
    .addOption(new Option('--pr', 'open a pull request once it is completed').conflicts('land'))
    .option('--idempotency-key <key>', 'submitting again with it gives the same task')
    .option('--wait', 'wait for the end, as "task wait" does')
    .option(...CANCEL_FLAG)
    .action(lazily('submit'));
  jsonCommand(task, 'list', 'list tasks, newest first')
    .alias('ls')
    .option('--state <state>', 'queued, running, stopping, completed, failed or cancelled')
    .option('--limit <number>', 'how many (default: 50)', wholeNumber(1, 999_999))
    .action(lazily('list'));
  jsonCommand(task, 'report', 'say what became of recent tasks, and what they cost')
    .option('--since <time>', 'such as today, friday, 12h or 2026-03-17 (default: yesterday)', startOfTime)
    .action(lazily('report'));
  jsonCommand(task, 'show', 'show a task with its attempts')
    .argument(...TASK_ARGUMENT)
    .action(lazily('show'));
  const exits =
    'exits with 0 if completed, 1 if failed or not landed as asked, 6 if cancelled, 124 on --timeout';
  jsonCommand(task, 'wait', `wait for the end; ${exits}`)
    .argument(...TASK_ARGUMENT)
    .option('--timeout <seconds>', 'stop waiting after this long', wholeNumber(1, 999_999))
    .option(...CANCEL_FLAG)
    .action(lazily('wait'));
  jsonCommand(task, 'retry', 'try a failed or cancelled task again, going on from its work')
    .argument(...TASK_ARGUMENT)
    .option('--afresh', 'start again from nothing')
    .option(BUDGET_FLAG[0], 'a new budget, with what is spent already', BUDGET_FLAG[2])
    .action(lazily('retry'));
  jsonCommand(task, 'cancel', 'cancel a task, and force-stop its agent')
    .argument(...TASK_ARGUMENT)
    .action(lazily('cancel'));

  const kinds = 'cli runs agents on the server; api asks a model provider';
  unattended(jsonCommand(program, 'worker', 'work on tasks, one at a time, until stopped'))
    .addOption(choice('--kind <kind>', kinds, ['cli', 'api']).default('cli'))
    .option('--name <a.b.c>', 'a name of its own, under which it resumes its task after a crash')
    .addOption(choice('--provider <name>', 'for api (default: anthropic)', ['anthropic', 'openai']))
    .option('--model <name>', 'for api; needed with openai')
    .option('--max-tokens <number>', 'for api: the longest answer (default: 16000)', wholeNumber(1, 999_999))
    .option('--once', 'end after one attempt')
    .action(async (flags: WorkerFlags) => (await import('./run-worker.js')).runWorker(flags));
}

/** The client is loaded only by the commands that need it. */
function lazily(action: keyof typeof Actions): (...given: unknown[]) => Promise<void> {
  return async (...given) => {
    const actions = await import('./task-actions.js');
    await (actions[action] as (...given: unknown[]) => Promise<void>)(...given);
  };
}
