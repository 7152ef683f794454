import type { Command } from 'commander';
import { DecklogError } from '../../../libs/contracts/errors.js';
import type { ImportOutline } from '../../../libs/contracts/imports.js';
import { isImported } from '../../../libs/contracts/read-only.js';
import { connect } from '../connection.js';
import { obviousOne, reportStart, withStartFlags, type StartFlags } from '../conversations/commands.js';
import { CONVERSATION_ARGUMENT, findConversation } from '../conversations/open-conversation.js';
import { jsonCommand } from '../terminal/flags.js';
import { ago, print, shortId, table, type OutputFlags } from '../terminal/output.js';

export function addImportCommands(program: Command): void {
  jsonCommand(program, 'import', 'import pi and Claude Code histories as read-only conversations')
    .argument('[path...]', "files or folders (default: the harnesses' usual folders)")
    .action(async (paths: string[], flags: OutputFlags) =>
      (await import('./import-histories.js')).importHistories(paths, flags),
    );
  jsonCommand(program, 'outline', "list an imported conversation's branches and subagents")
    .argument(...CONVERSATION_ARGUMENT)
    .action(outline);
  const live = jsonCommand(program, 'continue', 'make an import live, on a copy of its history');
  withStartFlags(live, 'the only one of its harness')
    .argument(...CONVERSATION_ARGUMENT)
    .option('--branch <id>', 'where it goes on from (default: the branch of the latest turn)')
    .action(continueImport);
}

async function outline(name: string, flags: OutputFlags): Promise<void> {
  const client = await connect();
  const { conversation, branch } = await findConversation(client, name);
  print(flags, await client.imports.outline(conversation), (found) => describeOutline(found, branch));
}

function describeOutline({ branches, parent, subagents }: ImportOutline, current: string): string {
  const branchTable = table(branches, {
    BRANCH: ({ id }) => (id === current ? `${id} *` : id),
    LEAVES: 'parent',
    ENTRIES: 'entries',
    ACTIVE: ({ lastActivityAt }) => ago(lastActivityAt),
    BEGINS: 'title',
  });
  const relatives = [...(parent ? [parent] : []), ...subagents];
  const relativeTable = table(relatives, {
    CONVERSATION: ({ conversation }) => shortId(conversation),
    IS: (relative) => (relative === parent ? 'parent' : 'subagent'),
    TITLE: 'title',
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
