import type { Command } from 'commander';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { ImportOutline } from '../../../libs/contracts/imports.js';
import { isImported } from '../../../libs/contracts/read-only.js';
import { connect } from '../connection.js';
import { obviousOne, reportStart, withStartFlags, type StartFlags } from '../conversations/commands.js';
import { CONVERSATION_ARGUMENT, findConversation } from '../conversations/open-conversation.js';
import { EXIT } from '../terminal/exit-codes.js';
import { jsonCommand } from '../terminal/flags.js';
import { paceHeapGrowth } from '../terminal/long-running.js';
import {
  ago,
  counted,
  jsonLine,
  neutralise,
  print,
  remark,
  shortId,
  table,
  type OutputFlags,
} from '../terminal/output.js';
import type { FileOutcome } from './import-files.js';
import { ProgressLine } from './progress-line.js';

export function addImportCommands(program: Command): void {
  jsonCommand(program, 'import', 'import pi and Claude Code histories as read-only conversations')
    .argument('[path...]', "files or folders (default: the harnesses' usual folders)")
    .action(importHistories);
  jsonCommand(program, 'outline', "list an imported conversation's branches and subagents")
    .argument(...CONVERSATION_ARGUMENT)
    .action(outline);
  const live = jsonCommand(
    program,
    'continue',
    'make an imported conversation live, on a copy of its history',
  );
  withStartFlags(live, 'the only one of its harness')
    .argument(...CONVERSATION_ARGUMENT)
    .option('--branch <id>', 'where it goes on from (default: the branch of the latest turn)')
    .action(continueImport);
}

async function importHistories(named: string[], { json }: OutputFlags): Promise<void> {
  paceHeapGrowth();
  const { findHistories, usualFolders } = await import('./find-histories.js');
  const paths = named.length > 0 ? named : usualFolders();
  const files = await findHistories(paths);
  const { FileImporter } = await import('./import-files.js');
  const importer = new FileImporter((await connect()).imports);
  const progress = new ProgressLine(files.length);
  const outcomes: FileOutcome[] = [];

  for (const [index, found] of files.entries()) {
    const outcome = await importer
      .import(found, (readBytes, size) => progress.show(index, found.file, readBytes, size))
      .finally(() => progress.erase());
    outcomes.push(outcome);
    if (!json) report(outcome);
  }
  if (outcomes.some(({ hasFailed }) => hasFailed)) process.exitCode = EXIT.failed;
  const shown = outcomes.map(({ added, hasFailed, ...rest }) => rest);
  if (json) console.log(jsonLine(shown));
  else remark(files.length > 0 ? summary(outcomes) : `There is no .jsonl file in ${paths.join(' or ')}.`);
}

function report({ file, conversation, entries, added, warnings }: FileOutcome): void {
  if (conversation !== null) {
    const news = added === entries ? '' : ` (${added} new)`;
    console.log(
      neutralise(`${shortId(conversation)}  ${counted(entries, 'entry', 'entries')}${news}  ${file}`),
    );
  }
  for (const { line, message } of warnings) remark(`${file}${line === null ? '' : `:${line}`}: ${message}`);
}

function summary(outcomes: FileOutcome[]): string {
  const imported = outcomes.filter(({ conversation }) => conversation !== null).length;
  const added = outcomes.reduce((sum, outcome) => sum + outcome.added, 0);
  return `Imported ${imported} of ${counted(outcomes.length, 'file')}, with ${counted(added, 'new entry', 'new entries')}.`;
}

async function outline(name: string, flags: OutputFlags): Promise<void> {
  const client = await connect();
  const { conversation, branch } = await findConversation(client, name);
  print(flags, await client.imports.outline(conversation), (found) => describeOutline(found, branch));
}

function describeOutline({ branches, parent, subagents }: ImportOutline, current: string): string {
  const branchTable = table(branches, {
    BRANCH: ({ id }) => (id === current ? `${id} *` : id),
    LEAVES: (branch) => branch.parent,
    ENTRIES: ({ entries }) => entries,
    ACTIVE: ({ lastActivityAt }) => ago(lastActivityAt),
    BEGINS: ({ title }) => title,
  });
  const relatives = [...(parent ? [parent] : []), ...subagents];
  const relativeTable = table(relatives, {
    CONVERSATION: ({ conversation }) => shortId(conversation),
    IS: (relative) => (relative === parent ? 'parent' : 'subagent'),
    TITLE: ({ title }) => title,
  });
  return relatives.length > 0 ? `${branchTable}\n\n${relativeTable}` : branchTable;
}

async function continueImport(name: string, flags: StartFlags & { branch?: string }): Promise<void> {
  const { branch, isolation } = flags;
  const client = await connect();
  const imported = await findConversation(client, name);
  const { conversation, harness } = imported;
  if (!isImported(imported)) {
    const remedy = `If it is stopped, use: decklog resume ${shortId(conversation)}`;
    throw new DecklogError('refused', 'The conversation is live already.', remedy);
  }
  const seats = (await client.listSeats()).filter((seat) => seat.harness === harness);
  const seat = flags.seat ?? obviousOne('seat', seats);
  const workspace = flags.workspace ?? obviousOne('workspace', await client.listWorkspaces());
  const item = await client.imports.continue(conversation, { seat, workspace, branch, isolation });
  await reportStart(client, item, flags);
}
