import { Command } from 'commander';
import type { Isolation } from '../../../libs/client/index.js';
import { connect } from '../conversation/open-conversation.js';
import { isolationOption, obviousOne, reportStart } from '../conversation/starting.js';
import { JSON_FLAG, print } from '../output.js';

interface NewFlags {
  seat?: string;
  workspace?: string;
  title?: string;
  isolation?: Isolation;
  json?: boolean;
}

export function newCommand(): Command {
  return new Command('new')
    .description('start a conversation, and print its id')
    .option('--seat <name>', 'the agent to run (default: the only one that is ready)')
    .option('--workspace <name>', 'where it works (default: the only one that is ready)')
    .option('--title <text>', 'a name for lists')
    .addOption(isolationOption())
    .option(...JSON_FLAG)
    .action(start);
}

async function start({ json, title, isolation, ...named }: NewFlags): Promise<void> {
  const client = await connect();
  const seat = named.seat ?? obviousOne('seat', await client.listSeats());
  const workspace = named.workspace ?? obviousOne('workspace', await client.listWorkspaces());
  const item = await client.createConversation({ seat, workspace, title, isolation });
  print({ json }, item, ({ conversation }) => conversation);

  await reportStart(client, item, json);
}
