import { Option } from 'commander';
import type { CatalogueItem, DecklogClient, Seat, Workspace } from '../../../libs/client/index.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { EXIT } from '../exit-codes.js';
import { shortId } from './open-conversation.js';
import { warnIfShared } from './shared-folder.js';
import { remark } from './wording.js';

export function isolationOption(): Option {
  const description = 'worktree gives it its own git worktree and branch (default: shared)';
  return new Option('--isolation <kind>', description).choices(['shared', 'worktree']);
}

export function obviousOne(kind: 'seat' | 'workspace', choices: (Seat | Workspace)[]): string {
  const [first, ...others] = choices.filter(({ ready }) => ready).map(({ id }) => id);
  if (first === undefined) {
    const problems = choices.map(({ id, problem, remedy }) => `${id}: ${problem ?? ''} ${remedy ?? ''}`);
    throw new DecklogError('unavailable', `No ${kind} is ready for you.`, problems.join('\n'));
  }
  if (others.length === 0) return first;
  const flags = [first, ...others].map((id) => `--${kind} ${id}`).join(' or ');
  throw new DecklogError('invalid_input', `More than one ${kind} is ready.`, `Choose with ${flags}.`);
}

export async function reportStart(
  client: DecklogClient,
  { conversation, availability, scope }: CatalogueItem,
  json?: boolean,
): Promise<void> {
  if (availability !== 'available') {
    const { entries } = await client.getPage(conversation);
    const latest = entries.filter(
      ({ role, execution }) => role === 'notice' && execution === entries.at(-1)?.execution,
    );
    const notices = latest.flatMap(({ content }) => content).filter((block) => block.type === 'text');
    remark(['The agent did not start.', ...notices.map(({ text }) => text)].join('\n'));
    process.exitCode = EXIT.failed;
    return;
  }
  await warnIfShared(client, conversation);
  if (!json && process.stdout.isTTY) {
    remark(
      `${scope.seat} is ready in ${scope.workspace}. Talk to it with: decklog attach ${shortId(conversation)}`,
    );
  }
}
