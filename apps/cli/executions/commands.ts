import { statusLabelOf } from '../../../libs/contracts/status-labels.js';
import type { Command } from 'commander';
import type { ExecutionEvent, ExecutionQuery, ExecutionView } from '../../../libs/client/index.js';
import {
  isFinal,
  MAX_LISTED_EXECUTIONS,
  MAX_SILENCE_SECONDS,
} from '../../../libs/contracts/executions/protocol.js';
import { connect, connectLive } from '../connection.js';
import { EXIT } from '../terminal/exit-codes.js';
import { jsonCommand, wholeNumber } from '../terminal/flags.js';
import { fields, jsonLine, neutralise, print, remark, table, type OutputFlags } from '../terminal/output.js';
import type { RunFlags } from './report-run.js';

const EXECUTION_ARGUMENT = ['<id>', "the execution's whole id"] as const;

const OUTCOMES = {
  requested: 'Asked it to stop.',
  already_requested: 'It has already been asked to stop.',
  already_finished: 'It had already finished.',
};

export function addExecutionCommands(program: Command): void {
  const silence = 'how long the server bears no word before failing it';
  const patience = 'how long an outage to wait out after the command has ended';
  program
    .command('run')
    .description('run a command as an execution that the team can watch and cancel')
    .usage('[options] -- <command...>')
    .argument('<command...>', 'the program and its arguments, which no shell reads')
    .option('--title <text>', 'what to call it (default: the command)')
    .option('--workspace <name>', "the workspace to list it under (default: the server's first)")
    .option('--silence <seconds>', silence, wholeNumber(1, MAX_SILENCE_SECONDS), 300)
    .option('--patience <seconds>', patience, wholeNumber(0, 86_400), 120)
    .option('--json', 'end by printing the execution as JSON, on stderr')
    .action(async (command: string[], flags: RunFlags) =>
      (await import('./report-run.js')).reportRun(command, flags),
    );

  const executions = program.command('executions').description('list, watch and cancel executions');
  jsonCommand(executions, 'list', 'list executions, newest first')
    .option('--state <state>', 'only those in this state')
    .option('--capability <id>', 'only those of this kind')
    .option('--limit <number>', 'how many', wholeNumber(1, MAX_LISTED_EXECUTIONS), 50)
    .option('--cursor <cursor>', 'go on from an earlier list')
    .action(list);
  jsonCommand(executions, 'show', 'show an execution, with its steps and diagnostics')
    .argument(...EXECUTION_ARGUMENT)
    .action(show);
  jsonCommand(executions, 'logs', "print an execution's lines; with --json, all its events")
    .argument(...EXECUTION_ARGUMENT)
    .option('-f, --follow', 'go on until it ends, and exit with 0 only if it succeeded')
    .option('--after <sequence>', 'start after this event', wholeNumber(0), 0)
    .action(logs);
  jsonCommand(executions, 'cancel', 'ask an execution to stop')
    .argument(...EXECUTION_ARGUMENT)
    .action(cancel);
}

async function list({ json, ...query }: ExecutionQuery & OutputFlags): Promise<void> {
  const page = await (await connect()).listExecutions(query);
  print({ json }, page, ({ executions }) =>
    table(executions, {
      ID: 'id',
      STATUS: ({ state }) => statusLabelOf(state),
      TOOK: durationOf,
      CAPABILITY: 'capability',
      TITLE: 'title',
    }),
  );
  if (!json && page.nextCursor) console.error(`There are more. Add: --cursor ${page.nextCursor}`);
}

async function show(id: string, flags: OutputFlags): Promise<void> {
  print(flags, await (await connect()).getExecution(id), describe);
}

async function logs(
  id: string,
  { follow, after, json }: OutputFlags & { follow?: boolean; after: number },
): Promise<void> {
  const client = await connect();
  // A reader that has had enough, such as `head`, ends the command.
  process.stdout.once('error', () => process.exit(0));
  const lineOf = (event: ExecutionEvent): string => {
    if (json) return `${jsonLine(event)}\n`;
    return event.type === 'execution.log' ? `${neutralise(event.data.message)}\n` : '';
  };
  let last = after;
  for await (const events of client.readExecution(id, after)) {
    process.stdout.write(events.map(lineOf).join(''));
    last = events.at(-1)?.sequence ?? last;
  }
  if (!follow) return;
  await (
    await connectLive()
  )
    .followExecution(id, last)
    .forEach((event) => process.stdout.write(lineOf(event)));
  const { state, error } = await client.getExecution(id);
  if (state === 'succeeded') return;
  if (!json) remark(`decklog: ${error?.message ?? state}`);
  process.exitCode = state === 'cancelled' ? EXIT.cutShort : EXIT.failed;
}

async function cancel(id: string, flags: OutputFlags): Promise<void> {
  const answer = await (await connect()).cancelExecution(id);
  print(flags, answer, ({ outcome }) => OUTCOMES[outcome]);
  const { state } = answer.execution;
  if (isFinal(state) && state !== 'cancelled') process.exitCode = EXIT.failed;
}

function describe(execution: ExecutionView): string {
  const { id, title, state, capability, progress, error, output, steps, diagnostics } = execution;
  const summary = fields({
    ...{ id, title, status: statusLabelOf(state), capability },
    workspace: execution.repository.name,
    created: execution.created_at,
    took: durationOf(execution),
    progress: progress && `${progress.current}/${progress.total ?? '?'} ${progress.message ?? ''}`,
    error: error && `${error.code}: ${error.message} ${error.suggestion ?? ''}`,
    output: output === undefined ? undefined : JSON.stringify(output),
  });
  return [
    summary,
    steps && table(steps, { STATE: 'state', STEP: 'title', DETAIL: 'detail' }),
    diagnostics && table(diagnostics, { SEVERITY: 'severity', CODE: 'code', SUMMARY: 'summary' }),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function durationOf({ duration_ms }: ExecutionView): string | undefined {
  return typeof duration_ms === 'number' ? `${(duration_ms / 1000).toFixed(1)} s` : undefined;
}
