import { DecklogError } from '../../contracts/index.js';
import type { WorkspaceConfig } from '../config/host-config.js';
import type { Origin } from '../checkouts/worktree.js';
import type { GitShell } from '../checkouts/git-shell.js';
import type { Fetched, Remotes } from './remotes.js';

const PULL_REQUEST = /^(?:#|(?:refs\/)?pull\/)(\d{1,10})(?:\/head)?$/;
const COMMIT = /^[\da-f]{4,64}$/i;
const WHOLE_COMMIT = /^([\da-f]{40}|[\da-f]{64})$/;
const HEADS = 'refs/heads/';

/** Fetches what a ref may mean, and finds it. With no ref, that is the workspace's base. */
export async function findOrigin(
  workspace: WorkspaceConfig,
  ref: string | undefined,
  remotes: Remotes,
): Promise<Origin> {
  const number = PULL_REQUEST.exec(ref ?? '')?.[1];
  const names = number ? [`refs/pull/${number}/head`] : ref ? namesOf(ref) : [];
  const isCommit = COMMIT.test(ref ?? '');
  // A branch may have such a name too.
  const isHere = async (id: string): Promise<boolean> =>
    Boolean((await remotes.inRepository(workspace, ({ shell }) => shell.commitOf(id)))?.startsWith(id));
  const isLocal = !workspace.remote && (!ref || ref.startsWith(HEADS) || (isCommit && (await isHere(ref))));
  const wanted = isCommit || number ? [...names, `${HEADS}*`] : names;
  const fetched: Fetched = isLocal
    ? { ids: new Map() }
    : await remotes.fetch(workspace, wanted).catch(withLocalRemedy(workspace));
  if (ref && WHOLE_COMMIT.test(ref) && !(await isHere(ref)))
    // A remote refuses to give a commit that it lacks.
    await remotes.fetchCommit(workspace, ref).catch(() => undefined);
  const head = fetched.ids.get(names[0] ?? '');
  const forge = number && head && workspace.forge && remotes.forgeOf(workspace);
  const ofPullRequest = forge
    ? HEADS + (await forge.branchOf(Number(number)))
    : number && onlyBranchAt(fetched, head);

  const origin = await remotes.inRepository(workspace, async ({ shell }): Promise<Origin> => {
    const base = workspace.base
      ? HEADS + workspace.base
      : workspace.remote
        ? fetched.head
        : await shell.currentBranch();
    const meanings = ref ? [...names, ...(isCommit ? [ref] : [])] : [base ?? 'HEAD'];
    const found = await firstOf(shell, meanings, fetched, ref?.startsWith('origin/'));
    if (!found) throw unknown(workspace, ref, number);
    const target = ofPullRequest || (found.name.startsWith(HEADS) ? found.name : (base ?? null));
    const theirs = fetched.ids.get(target ?? '');
    // As `git switch` would. Landing needs a branch to move.
    if (target && theirs && !(await shell.commitOf(target)))
      await shell.git('update-ref', target, theirs, '');
    return { commit: found.commit, target };
  });
  if (!isLocal) await remotes.fetchLargeFiles(workspace, origin.commit);
  return origin;
}

/** A branch comes before a tag of the same name. */
function namesOf(ref: string): string[] {
  if (/^refs\/(heads|tags)\//.test(ref)) return [ref];
  return [...new Set([HEADS + ref, `refs/tags/${ref}`, HEADS + ref.replace(/^origin\//, '')])];
}

/** The remote's wins, unless the workspace's branch has commits that the remote's lacks. */
async function firstOf(
  shell: GitShell,
  names: string[],
  { ids }: Fetched,
  isTheirsMeant = false,
): Promise<{ name: string; commit: string } | null> {
  for (const name of names) {
    const id = ids.get(name);
    const [theirs, mine] = [id && (await shell.commitOf(id)), await shell.commitOf(name)];
    const isAhead = mine && theirs && name.startsWith(HEADS) && !(await shell.isAncestor(mine, theirs));
    const commit = isAhead && !isTheirsMeant ? mine : theirs || mine;
    if (commit) return { name, commit };
  }
  return null;
}

/** With no forge to ask, a pull request's branch is known by its last commit. */
function onlyBranchAt({ ids }: Fetched, commit: string | undefined): string | undefined {
  const branches = [...ids].filter(([name, id]) => name.startsWith(HEADS) && id === commit);
  return branches.length === 1 ? branches[0]?.[0] : undefined;
}

function withLocalRemedy({ remote }: WorkspaceConfig): (error: unknown) => never {
  return (error) => {
    if (remote || !(error instanceof DecklogError)) throw error;
    const remedy = `${error.suggestion ?? ''} A local branch needs no fetch if you name it as refs/heads/NAME.`;
    throw new DecklogError(error.code, error.message, remedy.trim());
  };
}

function unknown(
  { id, base }: WorkspaceConfig,
  ref: string | undefined,
  number: string | undefined,
): DecklogError {
  if (!ref)
    return new DecklogError(
      'not_found',
      `The workspace ${id} has no ${base ? `branch ${base}` : 'default branch'}.`,
      'Correct its base in decklog.yaml.',
    );
  return new DecklogError(
    'not_found',
    `The workspace ${id} has no ${number ? `pull request #${number}` : `branch, tag or commit "${ref}"`}.`,
    'Check the spelling, and that it has been pushed. A pull request is written as pull/12.',
  );
}
