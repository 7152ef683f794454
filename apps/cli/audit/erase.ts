import { setTimeout as delay } from 'node:timers/promises';
import type { Command } from 'commander';
import type { HttpApi } from '../../../libs/client/http/http-api.js';
import { certificateInWords, lossesOf, partInWords } from '../../../libs/contracts/erasure-words.js';
import { Erasure, ErasurePlan } from '../../../libs/contracts/erasures.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { connect } from '../connection.js';
import { EXIT } from '../terminal/exit-codes.js';
import { jsonCommand } from '../terminal/flags.js';
import { fields, print, remark, table, type Columns, type OutputFlags } from '../terminal/output.js';
import { ask, confirmed } from '../terminal/questions.js';

const POLL_MS = 250;
const ERASURE: Columns<Erasure> = {
  ID: 'id',
  TYPE: 'type',
  STATE: 'state',
  AT: 'at',
  BY: 'by',
  REASON: 'reason',
};

interface EraseFlags extends OutputFlags {
  reason?: string;
  yes?: boolean;
  list?: boolean;
  writeOff?: string;
}

export function addEraseCommand(program: Command): void {
  jsonCommand(program, 'erase', 'remove a conversation, task or execution for good')
    .argument('[id]', 'its id, or a unique start of it')
    .option('--reason <text>', 'kept in the certificate, so it must not quote what is erased')
    .option('--yes', 'do not ask')
    .option('--list', 'list the erasures')
    .option('--write-off <part>', 'stop waiting for a server or host that is gone for good')
    .action(erase);
}

async function erase(name: string | undefined, flags: EraseFlags): Promise<void> {
  const { audit } = await connect();
  if (flags.list) print(flags, await audit.listErasures(), (all) => table(all, ERASURE));
  else if (name === undefined) throw new DecklogError('invalid_input', 'Say what to erase, by its id.');
  else if (flags.writeOff === undefined) await eraseAndWait(audit, name, flags);
  else print(flags, await audit.writeOff(name, flags.writeOff), describeErasure);
}

async function eraseAndWait(audit: HttpApi['audit'], name: string, flags: EraseFlags): Promise<void> {
  let erasure =
    (await audit.listErasures()).find(({ id }) => id === name) ?? (await order(audit, name, flags));
  if (!erasure) {
    remark('Nothing was erased.');
    process.exitCode = EXIT.failed;
    return;
  }
  while (isUnderWay(erasure)) {
    await delay(POLL_MS);
    erasure = await audit.getErasure(erasure.id);
  }
  print(flags, erasure, describeErasure);
  if (erasure.state === 'pending') {
    remark(`Nobody can read it now. "decklog erase ${erasure.id}" says when the rest is done.`);
    process.exitCode = EXIT.failed;
  }
  remark("Backups and exports from before now still hold it, and so may the model's provider.");
}

async function order(audit: HttpApi['audit'], name: string, flags: EraseFlags): Promise<Erasure | undefined> {
  const plan = await audit.planErasure(name);
  remark(describePlan(plan));
  if (!flags.yes && !process.stdin.isTTY)
    throw new DecklogError('refused', 'Nothing was erased, since there is nobody to ask.', 'Pass --yes.');
  if (!flags.yes && !(await confirmed('Erase it for good?'))) return undefined;
  return audit.erase(plan.id, flags.reason ?? (flags.yes ? '' : await ask('Why? This is kept: ')));
}

function isUnderWay({ certificate, parts }: Erasure): boolean {
  return !certificate || parts.some(({ state, problem }) => state === 'pending' && problem === null);
}

function describePlan(plan: ErasurePlan): string {
  const listed = (heading: string, lines: string[]): string[] =>
    lines.length > 0 ? [heading, ...lines.map((line) => `  ${line}`)] : [];
  return [
    `This erases the ${plan.type} ${plan.id}: ${plan.title}`,
    ...listed('With it go:', lossesOf(plan)),
    ...listed('These are not erased:', plan.copies),
  ].join('\n');
}

function describeErasure({ id, type, state, by, at, reason, certificate, parts }: Erasure): string {
  return [
    fields({
      Erasure: `the ${type} ${id}`,
      State: state,
      By: `${by} at ${at}`,
      Reason: reason || 'none given',
    }),
    ...(certificate ? certificateInWords(certificate) : []),
    ...parts
      .filter((part) => part.state !== 'erased')
      .map((part) => `${partInWords(part)}${part.type === 'log' ? '' : ` (${part.id})`}`),
  ].join('\n');
}
