import { text as readText } from 'node:stream/consumers';
import type { Command } from 'commander';
import type { HttpApi } from '../../../libs/client/http/http-api.js';
import type { Withholding } from '../../../libs/client/index.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { connect } from '../connection.js';
import { jsonCommand } from '../terminal/flags.js';
import { counted, print, remark, table, type Columns, type OutputFlags } from '../terminal/output.js';
import { askForPaste } from '../terminal/questions.js';

const WITHHOLDING: Columns<Withholding> = { ID: 'id', AT: 'at', BY: 'by', REASON: 'reason' };

type WithholdFlags = OutputFlags & { reason?: string; list?: boolean; lift?: string };

export function addWithholdCommand(program: Command): void {
  jsonCommand(program, 'withhold', 'hide a secret from every reader; paste it, or pipe it in')
    .option('--reason <text>', 'kept in the audit log')
    .option('--list', 'list the withholdings in force')
    .option('--lift <id>', 'end one, which shows its text again')
    .allowExcessArguments()
    .action(withhold);
}

async function withhold(flags: WithholdFlags, { args }: Command): Promise<void> {
  if (args.length > 0) {
    const remedy = 'Run "decklog withhold" and paste it, or pipe it in. Clear it from your shell\'s history.';
    throw new DecklogError(
      'invalid_input',
      'A secret is not taken as an argument, which others can see.',
      remedy,
    );
  }
  const { audit } = await connect();
  if (flags.list) print(flags, await audit.listWithholdings(), (all) => table(all, WITHHOLDING));
  else if (flags.lift === undefined) await withholdSecret(audit, flags);
  else print(flags, await audit.liftWithholding(flags.lift), ({ id }) => `Lifted ${id}.`);
}

async function withholdSecret(audit: HttpApi['audit'], flags: WithholdFlags): Promise<void> {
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
