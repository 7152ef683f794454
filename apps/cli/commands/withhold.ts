import { text as readText } from 'node:stream/consumers';
import { Command } from 'commander';
import type { Withholding } from '../../../libs/client/index.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { connect } from '../conversation/open-conversation.js';
import { askForPaste } from '../conversation/questions.js';
import { counted, remark } from '../conversation/wording.js';
import { JSON_FLAG, print, table, type OutputFlags } from '../output.js';

interface WithholdFlags extends OutputFlags {
  reason?: string;
  list?: boolean;
  lift?: string;
}

export function withholdCommand(): Command {
  return new Command('withhold')
    .description('hide a pasted secret from every reader; it is asked for, or read from stdin')
    .option('--reason <text>', 'kept in the audit log')
    .option('--list', 'list the withholdings in force')
    .option('--lift <id>', 'end one, which shows its text again')
    .option(...JSON_FLAG)
    .allowExcessArguments()
    .action(run);
}

async function run(flags: WithholdFlags, { args }: Command): Promise<void> {
  if (args.length > 0) {
    const remedy = 'Run "decklog withhold" and paste it, or pipe it in. Clear it from your shell\'s history.';
    throw new DecklogError(
      'invalid_input',
      'A secret is not taken as an argument, which others can see.',
      remedy,
    );
  }
  const { audit } = await connect();
  if (flags.list) {
    print(flags, await audit.listWithholdings(), describe);
    return;
  }
  if (flags.lift !== undefined) {
    print(flags, await audit.liftWithholding(flags.lift), ({ id }) => `Lifted ${id}.`);
    return;
  }

  const secret = process.stdin.isTTY
    ? await askForPaste('Secret to withhold: ')
    : await readText(process.stdin);
  if (secret.trim() === '') throw new DecklogError('invalid_input', 'No secret was given.');
  const withholding = await audit.withhold(secret, flags.reason);
  print(flags, withholding, ({ id }) => id);
  const { places, complete } = withholding;
  remark(`It matched ${complete ? '' : 'at least '}${counted(places, 'place')}.`);
  if (places === 0) remark('Check that it is exactly what was pasted.');
  remark('It is hidden from every reader, but its bytes stay in the store. Revoke it where it was issued.');
}

function describe(withholdings: Withholding[]): string {
  return table(withholdings, {
    ID: ({ id }) => id,
    AT: ({ at }) => at,
    BY: ({ by }) => by,
    REASON: ({ reason }) => reason,
  });
}
