import { Command, Option } from 'commander';
import { AUDIT_ACTIONS } from '../../../libs/contracts/audit-actions.js';
import { exportStream, printKey, printLog, printReplay } from '../audit/audit-actions.js';
import { endOfTime, startOfTime } from '../audit/typed-time.js';
import type { VerifyFlags } from '../audit/verify.js';
import { JSON_FLAG } from '../output.js';
import { wholeNumber } from '../whole-number.js';

const STREAM_ARGUMENT = ['<stream>', "its name or a conversation's id, or a unique start of either"] as const;

export function auditCommand(): Command {
  const audit = new Command('audit').description(
    'see who did what, replay it, and prove that the log is whole',
  );
  audit
    .command('log')
    .description('list prompts, approvals, takeovers, grants, stops and refusals, newest first')
    .option('--actor <id>', 'only what this actor did; a policy is decklog:policy')
    .option('--workspace <name>', 'only in this workspace')
    .addOption(new Option('--action <action>', 'only this kind').choices(AUDIT_ACTIONS))
    .option('--stream <stream>', 'only in this conversation or task')
    .option('--since <time>', 'as 2026-03-17, "2026-03-17 09:30", tuesday or 2h', startOfTime)
    .option('--until <time>', 'the same; a day is included whole', endOfTime)
    .option('--limit <number>', 'how many (default: 100 in a table, and all in JSON)', wholeNumber(1))
    .option(...JSON_FLAG)
    .addOption(new Option('--csv', 'print all as CSV for a spreadsheet').conflicts(['json', 'limit']))
    .action(printLog);
  audit
    .command('replay')
    .description("show a stream's state as it was")
    .argument(...STREAM_ARGUMENT)
    .option('--at <revision|time>', 'the point (default: its end)', (text) =>
      /^\d+$/.test(text) ? text : endOfTime(text),
    )
    .option(...JSON_FLAG)
    .action(printReplay);
  audit
    .command('export')
    .description('print a raw stream as NDJSON, closed by a signed checkpoint')
    .argument(...STREAM_ARGUMENT)
    .action(exportStream);
  audit
    .command('verify')
    .description('check an export, with no server; or with no file, the live log and its read models')
    .argument('[file]', 'an export, or - for stdin')
    .option('--key <public>', 'the key that must have signed, in hex, or a file that holds it')
    .option('--checkpoint <file...>', 'saved exports, or their last lines, that the live log must agree with')
    .option(...JSON_FLAG)
    // Loaded late: its validators would slow the start of every other command.
    .action(async (file: string | undefined, flags: VerifyFlags) =>
      (await import('../audit/verify.js')).verify(file, flags),
    );
  audit
    .command('key')
    .description("print the public key of this server's checkpoints")
    .option(...JSON_FLAG)
    .action(printKey);
  return audit;
}
