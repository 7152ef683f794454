import type { Command } from 'commander';
import { connect } from '../connection.js';
import { startingWith } from '../ids.js';
import { jsonCommand } from '../terminal/flags.js';
import { ago, print, printList, shortId, type OutputFlags } from '../terminal/output.js';
import { findConversation } from './open-conversation.js';
import { visible } from './screen/field-lines.js';

export function addAllowedCommands(program: Command): void {
  const allowed = program
    .command('allowed')
    .description('see and revoke the commands and hosts that are always allowed');
  jsonCommand(allowed, 'list', 'list the rules of your conversations and workspaces', { isDefault: true })
    .option('--conversation <id>', 'only those of this conversation and its workspace')
    .action(list);
  jsonCommand(allowed, 'revoke', 'make agents ask again, and close the connections that a rule let through')
    .argument('<rule>', 'its id, or a unique start of it')
    .action(revoke);
}

async function list(flags: OutputFlags & { conversation?: string }): Promise<void> {
  const client = await connect();
  const item =
    flags.conversation === undefined ? undefined : await findConversation(client, flags.conversation);
  const ifNone = 'Nothing is always allowed. In "decklog attach", answer an approval with /always.';
  printList(flags, await client.listAllowRules({ conversation: item?.conversation }), ifNone, {
    ID: ({ id }) => shortId(id),
    IN: ({ conversation, workspace }) =>
      conversation === null ? `workspace ${workspace}` : `conversation ${shortId(conversation)}`,
    BY: 'by',
    MADE: ({ at }) => ago(at),
    ALLOWS: ({ covers, text }) => `${covers} ${visible(text)}`,
  });
}

async function revoke(name: string, flags: OutputFlags): Promise<void> {
  const client = await connect();
  const rules = await client.listAllowRules();
  const rule = startingWith(name, rules, 'id', `No rule that you may see starts with "${name}".`, 'allowed');
  print(
    flags,
    await client.revokeAllowRule(rule.id),
    ({ covers, text }) => `Revoked: the ${covers} ${visible(text)}`,
  );
}
