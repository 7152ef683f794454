import { Command } from 'commander';
import type { DecklogClient, Worktree } from '../../../libs/client/index.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { connect, CONVERSATION_ARGUMENT, findConversation } from '../conversation/open-conversation.js';
import { counted, remark } from '../conversation/wording.js';
import { JSON_FLAG, print, table, type OutputFlags } from '../output.js';

const WHOLE_ID = /^[\da-f-]{36}$/;

export function worktreeCommand(): Command {
  const worktree = new Command('worktree').description("list and remove agents' git worktrees");
  worktree.command('list').description('list worktrees with their unsaved work, newest first').action(list);
  worktree
    .command('remove')
    .description('remove one, unless its agent runs or it has uncommitted or unmerged work')
    .argument(...CONVERSATION_ARGUMENT)
    .action(remove);
  worktree.command('prune').description('remove every listed one that "remove" would').action(prune);
  for (const command of worktree.commands) command.option(...JSON_FLAG);
  return worktree;
}

async function list(flags: OutputFlags): Promise<void> {
  print(flags, await allWorktrees(await connect()), describe);
}

async function remove(name: string, flags: OutputFlags): Promise<void> {
  const client = await connect();
  // An admin needs no grant for this, and without one could not look the conversation up.
  const id = WHOLE_ID.test(name) ? name : (await findConversation(client, name)).conversation;
  print(flags, await client.checkouts.removeWorktree(id), () => 'The worktree is removed. Its diffs stay.');
}

async function prune(flags: OutputFlags): Promise<void> {
  const client = await connect();
  const all = await allWorktrees(client);
  const removed: string[] = [];
  for (const { conversation, branch } of all.filter(isSpare)) {
    try {
      await client.checkouts.removeWorktree(conversation);
      removed.push(conversation);
    } catch (error) {
      if (!(error instanceof DecklogError) || error.code !== 'refused') throw error;
      remark(`${branch}: ${error.message}`);
    }
  }
  const kept = all.length - removed.length;
  print(flags, { removed, kept }, () => `Removed ${counted(removed.length, 'worktree')}, and kept ${kept}.`);
}

function isSpare({ running, work }: Worktree): boolean {
  return !running && work?.uncommittedFiles === 0 && work.unmergedCommits === 0;
}

async function allWorktrees(client: DecklogClient): Promise<Worktree[]> {
  const items: Worktree[] = [];
  let cursor: string | null = null;
  do {
    const page = await client.checkouts.listWorktrees({ cursor });
    items.push(...page.items);
    cursor = page.nextCursor;
  } while (cursor !== null);
  return items;
}

function describe(worktrees: Worktree[]): string {
  if (worktrees.length === 0) return 'No worktrees.';
  return table(worktrees, {
    CONVERSATION: ({ conversation }) => conversation,
    WORKSPACE: ({ workspace }) => workspace,
    BRANCH: ({ branch }) => branch,
    AGENT: ({ running }) => (running ? 'running' : 'stopped'),
    UNCOMMITTED: ({ work }) => work?.uncommittedFiles ?? '?',
    UNMERGED: ({ work }) => work?.unmergedCommits ?? '?',
  });
}
