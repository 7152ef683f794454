import { Command } from 'commander';
import type { ImportOutline } from '../../../libs/client/index.js';
import {
  connect,
  CONVERSATION_ARGUMENT,
  findConversation,
  shortId,
} from '../conversation/open-conversation.js';
import { ago } from '../conversation/wording.js';
import { JSON_FLAG, print, table, type OutputFlags } from '../output.js';

export function outlineCommand(): Command {
  return new Command('outline')
    .description("list an imported conversation's branches and subagents")
    .argument(...CONVERSATION_ARGUMENT)
    .option(...JSON_FLAG)
    .action(async (name: string, flags: OutputFlags) => {
      const client = await connect();
      const { conversation, branch } = await findConversation(client, name);
      print(flags, await client.imports.outline(conversation), (outline) => describe(outline, branch));
    });
}

function describe({ branches, parent, subagents }: ImportOutline, current: string): string {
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
