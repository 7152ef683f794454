import type { Command } from 'commander';
import type { HttpApi } from '../../../libs/client/http/http-api.js';
import { allItems } from '../../../libs/client/http/paging.js';
import { withTaskFallback } from '../../../libs/client/http/task-changes.js';
import type { Diff, Worktree } from '../../../libs/client/index.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { standingInWords } from '../../../libs/contracts/review-words.js';
import { INCOMPLETE_LINE, unifiedDiff } from '../../../libs/contracts/unified-diff.js';
import { connect } from '../connection.js';
import { jsonCommand, wholeNumber } from '../terminal/flags.js';
import { counted, neutralise, print, remark, table, type OutputFlags } from '../terminal/output.js';
import { connectTo, CONVERSATION_ARGUMENT } from './open-conversation.js';

export function addChangeCommands(program: Command): void {
  jsonCommand(program, 'diff', 'print what the agent of a conversation or task changed, as a unified diff')
    .argument(...CONVERSATION_ARGUMENT)
    .option('--turn <number>', 'only this turn, counting from 1', wholeNumber(1, 999_999))
    .option('--files', 'only list the files')
    .action(showDiff);
  const worktree = program.command('worktree').description("list and remove agents' git worktrees");
  jsonCommand(worktree, 'list', 'list worktrees with their unsaved work, newest first').action(list);
  jsonCommand(worktree, 'remove', 'remove one, unless its agent runs or it has uncommitted or unmerged work')
    .argument(...CONVERSATION_ARGUMENT)
    .action(remove);
  jsonCommand(worktree, 'prune', 'remove every listed one that "remove" would').action(prune);
}

async function showDiff(
  name: string,
  flags: OutputFlags & { turn?: number; files?: boolean },
): Promise<void> {
  const { turn, files, json } = flags;
  const [client, conversation] = await connectTo(name);
  const readChanges = (): Promise<Diff> =>
    withTaskFallback(
      client,
      { name, turn },
      client.checkouts.changes(conversation, turn),
      client.getTaskChanges,
    );
  if (json || files) {
    const changes = await readChanges();
    print({ json }, changes, listFiles);
    if (!json) tellStanding(changes);
    return;
  }
  // A file or a pipe gets every byte, and binary files, or the patch would not apply.
  const shown = process.stdout.isTTY && (await readChanges());
  const diff = shown
    ? neutralise(unifiedDiff(shown).replace(INCOMPLETE_LINE, ''))
    : await withTaskFallback(
        client,
        { name, turn },
        client.checkouts.diff(conversation, turn),
        client.getTaskDiff,
      );
  if (diff === '') remark('Nothing has changed.');
  process.stdout.write(diff);
  if (shown) tellStanding(shown);
}

function tellStanding(diff: Diff): void {
  const edited = diff.standing?.editedSince.join(', ');
  const words = [standingInWords(diff), edited && `Changed since the last turn, and not shown: ${edited}.`];
  for (const line of words) if (line) remark(line);
}

function listFiles({ files, unlistedFiles }: Diff): string {
  const listed = table(files, {
    STATUS: 'status',
    OMITTED: 'omitted',
    PATH: ({ path, oldPath }) => (oldPath === null ? path : `${oldPath} -> ${path}`),
    ...(files.some((file) => file.protected) && { PROTECTED: (file) => (file.protected ? 'yes' : null) }),
    ...(files.some((file) => file.state) && { STATE: 'state' }),
  });
  return unlistedFiles > 0 ? `${listed}\nand ${unlistedFiles} more` : listed;
}

async function list(flags: OutputFlags): Promise<void> {
  print(flags, await allWorktrees(await connect()), describe);
}

async function remove(name: string, flags: OutputFlags): Promise<void> {
  const [client, id] = await connectTo(name);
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

function allWorktrees(client: HttpApi): Promise<Worktree[]> {
  return allItems((cursor) => client.checkouts.listWorktrees({ cursor }));
}

function describe(worktrees: Worktree[]): string {
  if (worktrees.length === 0) return 'No worktrees.';
  return table(worktrees, {
    CONVERSATION: 'conversation',
    WORKSPACE: 'workspace',
    BRANCH: 'branch',
    AGENT: ({ running }) => (running ? 'running' : 'stopped'),
    UNCOMMITTED: ({ work }) => work?.uncommittedFiles ?? '?',
    UNMERGED: ({ work }) => work?.unmergedCommits ?? '?',
  });
}
