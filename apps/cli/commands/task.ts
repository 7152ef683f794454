import { Command, Option } from 'commander';
import { JSON_FLAG } from '../output.js';
import type * as Actions from '../tasks/task-actions.js';
import { wholeNumber } from '../whole-number.js';

export function taskCommand(): Command {
  const task = new Command('task').description('hand work to whichever worker claims it');
  task
    .command('submit')
    .description('submit a task, and print its id')
    .argument('<prompt>', 'what to do; - reads it from standard input')
    .option('--title <text>', "(default: the prompt's first line)")
    .option(
      '--check <command>',
      'a command that must pass; repeatable',
      (one: string, earlier?: string[]) => [...(earlier ?? []), one],
    )
    .addOption(new Option('--kind <kind>', '(default: cli)').choices(['cli', 'api']))
    .option('--seat <name>', '(default: the first that is ready)')
    .option('--workspace <name>', '(default: the first that is ready)')
    .addOption(
      new Option('--isolation <kind>', '(default: worktree, in a git workspace)').choices([
        'shared',
        'worktree',
      ]),
    )
    .option('--timeout <seconds>', 'for each attempt (default: 3600)', wholeNumber(1, 999_999))
    .option('--max-attempts <number>', '(default: 3)', wholeNumber(1, 999_999))
    .option('--idempotency-key <key>', 'submitting again with it gives the same task')
    .option('--wait', 'wait for the end, as "task wait" does')
    .action(lazily('submit'));
  task
    .command('list')
    .description('list tasks, newest first')
    .option('--state <state>', 'queued, running, stopping, completed, failed or cancelled')
    .option('--limit <number>', '(default: 50)', wholeNumber(1, 999_999))
    .action(lazily('list'));
  task.command('show <id>').description('show a task with its attempts').action(lazily('show'));
  task
    .command('wait <id>')
    .description('wait for the end; exits with 0 if completed, 1 if failed, 6 if cancelled, 124 on --timeout')
    .option('--timeout <seconds>', 'stop waiting after this long', wholeNumber(1, 999_999))
    .action(lazily('wait'));
  task.command('cancel <id>').description('cancel a task, and force-stop its agent').action(lazily('cancel'));
  for (const command of task.commands) command.option(...JSON_FLAG);
  return task;
}

/** The client is loaded only by the commands that need it. */
function lazily(action: keyof typeof Actions): (...given: unknown[]) => Promise<void> {
  return async (...given) => {
    const actions = await import('../tasks/task-actions.js');
    await (actions[action] as (...given: unknown[]) => Promise<void>)(...given);
  };
}
