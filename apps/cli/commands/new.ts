import { Command, Option } from 'commander';
import type { Isolation, Seat, Workspace } from '../../../libs/client/index.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { connect, shortId } from '../conversation/open-conversation.js';
import { warnIfShared } from '../conversation/shared-folder.js';
import { remark } from '../conversation/wording.js';
import { EXIT } from '../exit-codes.js';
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
    .addOption(
      new Option(
        '--isolation <kind>',
        'worktree gives it its own git worktree and branch (default: shared)',
      ).choices(['shared', 'worktree']),
    )
    .option(...JSON_FLAG)
    .action(start);
}

async function start({ json, title, isolation, ...named }: NewFlags): Promise<void> {
  const client = await connect();
  const seat = named.seat ?? obviousOne('seat', await client.listSeats());
  const workspace = named.workspace ?? obviousOne('workspace', await client.listWorkspaces());
  const item = await client.createConversation({ seat, workspace, title, isolation });
  print({ json }, item, ({ conversation }) => conversation);

  if (item.availability !== 'available') {
    const { entries } = await client.getPage(item.conversation);
    const notices = entries.flatMap(({ content }) => content).filter((block) => block.type === 'text');
    remark(['The agent did not start.', ...notices.map(({ text }) => text)].join('\n'));
    process.exitCode = EXIT.failed;
    return;
  }
  await warnIfShared(client, item.conversation);
  if (!json && process.stdout.isTTY) {
    remark(`${seat} is ready in ${workspace}. Talk to it with: decklog attach ${shortId(item.conversation)}`);
  }
}

function obviousOne(kind: 'seat' | 'workspace', choices: (Seat | Workspace)[]): string {
  const [first, ...others] = choices.filter(({ ready }) => ready).map(({ id }) => id);
  if (first === undefined) {
    const problems = choices.map(({ id, problem, remedy }) => `${id}: ${problem ?? ''} ${remedy ?? ''}`);
    throw new DecklogError('unavailable', `No ${kind} is ready for you.`, problems.join('\n'));
  }
  if (others.length === 0) return first;
  const flags = [first, ...others].map((id) => `--${kind} ${id}`).join(' or ');
  throw new DecklogError('invalid_input', `More than one ${kind} is ready.`, `Choose with ${flags}.`);
}
