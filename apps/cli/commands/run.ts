import { Command } from 'commander';
import { MAX_SILENCE_SECONDS } from '../../../libs/contracts/executions/protocol.js';
import type { RunFlags } from '../run/report-run.js';
import { wholeNumber } from '../whole-number.js';

export function runCommand(): Command {
  return new Command('run')
    .description('run a command as an execution that the team can watch and cancel')
    .usage('[options] -- <command...>')
    .argument('<command...>')
    .option('--title <text>', 'what to call it (default: the command)')
    .option('--workspace <name>', "the workspace to list it under (default: the server's first)")
    .option(
      '--silence <seconds>',
      'how long the server bears no word before failing it',
      wholeNumber(1, MAX_SILENCE_SECONDS),
      300,
    )
    .option(
      '--patience <seconds>',
      'how long an outage to wait out after the command has ended',
      wholeNumber(0, 86_400),
      120,
    )
    .option('--json', 'end by printing the execution as JSON, on stderr')
    .action(async (command: string[], flags: RunFlags) => {
      const { reportRun } = await import('../run/report-run.js');
      await reportRun(command, flags);
    });
}
