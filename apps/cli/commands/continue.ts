import { Command } from 'commander';
import type { Isolation } from '../../../libs/client/index.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { isImported } from '../../../libs/contracts/read-only.js';
import {
  connect,
  CONVERSATION_ARGUMENT,
  findConversation,
  shortId,
} from '../conversation/open-conversation.js';
import { isolationOption, obviousOne, reportStart } from '../conversation/starting.js';
import { JSON_FLAG, print, type OutputFlags } from '../output.js';

interface ContinueFlags extends OutputFlags {
  seat?: string;
  workspace?: string;
  branch?: string;
  isolation?: Isolation;
}

export function continueCommand(): Command {
  return new Command('continue')
    .description('make an imported conversation live, on a copy of its history')
    .argument(...CONVERSATION_ARGUMENT)
    .option('--seat <name>', 'the agent to run (default: the only one of its harness that is ready)')
    .option('--workspace <name>', 'where it works (default: the only one that is ready)')
    .option('--branch <id>', 'where it goes on from (default: the branch of the latest turn)')
    .addOption(isolationOption())
    .option(...JSON_FLAG)
    .action(continueImport);
}

async function continueImport(
  name: string,
  { json, branch, isolation, ...named }: ContinueFlags,
): Promise<void> {
  const client = await connect();
  const imported = await findConversation(client, name);
  const { conversation, harness } = imported;
  if (!isImported(imported)) {
    const remedy = `If it is stopped, use: decklog resume ${shortId(conversation)}`;
    throw new DecklogError('refused', 'The conversation is live already.', remedy);
  }
  const seats = (await client.listSeats()).filter((seat) => seat.harness === harness);
  const seat = named.seat ?? obviousOne('seat', seats);
  const workspace = named.workspace ?? obviousOne('workspace', await client.listWorkspaces());
  const item = await client.imports.continue(conversation, { seat, workspace, branch, isolation });
  print({ json }, item, () => conversation);
  await reportStart(client, item, json);
}
