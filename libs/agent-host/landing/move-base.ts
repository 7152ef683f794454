import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { DecklogError, type Delivery, type DeliveryOrder } from '../../contracts/index.js';
import type { Reach } from '../checkouts/checkouts.js';
import { revParse } from '../checkouts/git-access.js';
import { decoded, gitCommand, GitShell, linesOf, quote, recordsOf } from '../checkouts/git-shell.js';
import { openRepository, type Repository } from '../checkouts/repository.js';
import { changedEntries } from '../checkouts/trees.js';

const UNDER_WAY = ['MERGE_HEAD', 'CHERRY_PICK_HEAD', 'REVERT_HEAD', 'sequencer', 'rebase-apply'];
const FAST_FORWARD = [
  '--quiet',
  '--ff-only',
  '--no-autostash',
  '--no-overwrite-ignore',
  '--no-verify-signatures',
];

type Move = Pick<DeliveryOrder, 'base' | 'onto' | 'commit'>;

/** What the branch says of the move, or null while it is still where it was. */
export async function outcomeOf(shell: GitShell, { base, onto, commit }: Move): Promise<Delivery | null> {
  const tip = await shell.commitOf(`refs/heads/${base}`);
  if (tip === onto) return null;
  return { outcome: tip && (await shell.isAncestor(commit, tip)) ? 'moved' : 'outrun' };
}

/** Fails unless the branch is still at `onto`. `reach` gives a shell that may write a checkout's files. */
export async function moveBase(workspace: Repository, reach: Reach, move: Move): Promise<void> {
  const { base, onto, commit } = move;
  const folder = await checkoutOf(workspace, base);
  if (folder === null) {
    await workspace.shell.git('update-ref', '-m', 'decklog: land', `refs/heads/${base}`, commit, onto);
    return;
  }
  const { shell, gitDir } = await openRepository(reach(folder));
  if (UNDER_WAY.some((name) => existsSync(join(gitDir, name))))
    throw inUse(base, 'has a merge, a cherry-pick or a revert under way', 'Finish or abort that');
  // Git spares every other kind of uncommitted work, but would bring a deleted file back.
  const deleted = new Set(recordsOf(await shell.git('ls-files', '-z', '--deleted')));
  const revived = (await changedEntries(shell, onto, commit)).find(
    ({ path, after }) => after && deleted.has(path),
  );
  if (revived)
    throw inUse(base, `lacks ${decoded(revived.path)}, which the work changes`, 'Commit or undo that');
  // The files come first. After a crash they are only staged, and the next try moves the branch to them.
  const merge = gitCommand('-c', `branch.${base}.mergeOptions=`, 'merge', ...FAST_FORWARD, commit);
  const [name, tip] = [gitCommand('symbolic-ref', 'HEAD'), gitCommand('rev-parse', 'HEAD')];
  await shell
    .with({ GIT_REFLOG_ACTION: 'decklog: land' })
    .must(`[ "$(${name}) $(${tip})" = ${quote(`refs/heads/${base} ${onto}`)} ] && ${merge}`)
    .catch((error: unknown) => {
      const words = error instanceof DecklogError ? error.message : '';
      const files = [...words.matchAll(/^\t(.+)/gm)].map(([, file]) => file);
      if (!words.includes('would be') || files.length === 0) throw error;
      throw inUse(base, `has uncommitted work in ${files.join(', ')}`, 'Commit, stash or move that');
    });
}

/** The top of the checkout that has the branch, if any has. */
async function checkoutOf({ shell, commonDir, top }: Repository, base: string): Promise<string | null> {
  const ref = `refs/heads/${base}`;
  // Its HEAD is detached meanwhile, and to abort it would set the branch back.
  const rebased = await shell.at(commonDir).sh`cat rebase-*/head-name worktrees/*/rebase-*/head-name || :`;
  if (linesOf(decoded(rebased)).includes(ref)) throw inUse(base, 'is being rebased', 'Finish or abort that');
  const listed = decoded(await shell.git('worktree', 'list', '--porcelain')).split('\n\n');
  const [first, ...more] = listed.filter((entry) => linesOf(entry).includes(`branch ${ref}`));
  if (!first) return null;
  if (more.length > 0) throw inUse(base, 'is one of several', 'Leave the branch in just one');
  if ((await shell.currentBranch()) === ref) return top;
  // An agent in a shared folder could have listed any folder, so that must name the repository in turn.
  const folder = first.slice('worktree '.length, first.indexOf('\n'));
  const [itsTop, itsRepository] = await revParse(
    folder,
    '--path-format=absolute',
    '--show-toplevel',
    '--git-common-dir',
  );
  if (itsTop && itsRepository === commonDir) return itsTop;
  throw inUse(base, 'is out of reach', 'Switch it to another branch, or run "git worktree prune"');
}

function inUse(base: string, problem: string, remedy: string): DecklogError {
  return new DecklogError('refused', `The checkout of ${base} ${problem}.`, `${remedy}, and land again.`);
}
