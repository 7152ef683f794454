import { existsSync, statSync } from 'node:fs';
import { lchown, mkdir, rmdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { DecklogError, type UnsavedWork } from '../../contracts/index.js';
import type { Account } from '../process-tree/other-user.js';
import { targetsOf } from './base-commit.js';
import { lendObjects, lendSettings, lentFolder, SETTINGS_FILE } from './borrowing.js';
import {
  branchOf,
  bringFirstRefs,
  bringRefs,
  commitsElsewhere,
  currentBranch,
  publishBranch,
  SHORT_ID_LENGTH,
  sideRefOf,
} from './branches.js';
import type { GitSettings } from './git-settings.js';
import { linesOf, quote, type GitShell } from './git-shell.js';
import { copyLinkedState, copyStashes, dropLinkedState, findLinkedState } from './linked-worktree.js';
import { repositoryAt, type Repository } from './repository.js';
import { unsavedWork } from './unsaved-work.js';
import type { WorktreeNote, WorktreeNotes } from './worktree-notes.js';

/** A conversation, with its workspace's repository and the account's settings there. */
export interface Origin {
  conversation: string;
  workspace: Repository;
  settings: GitSettings;
}

/** Makes, weighs and removes the worktrees of conversations. Each is a repository of its own. */
export class Worktrees {
  constructor(
    private readonly root: string,
    readonly notes: WorktreeNotes,
    private readonly account: Account | null,
  ) {}

  /** It has a folder around it that is the agent's too, so that git can make and remove it under that account. */
  topOf(conversation: string): string {
    const name = encodeURIComponent(conversation);
    return join(this.root, name, name.slice(0, SHORT_ID_LENGTH));
  }

  async open({ workspace, conversation }: Origin): Promise<Repository> {
    const found = await repositoryAt(workspace.shell, this.topOf(conversation));
    if (!found) throw new DecklogError('not_found', "The conversation's worktree is missing.");
    return found;
  }

  /** Reuses what is there: the worktree, or else its branch. */
  async ensure(origin: Origin): Promise<WorktreeNote> {
    const { conversation, workspace } = origin;
    const earlier = await this.notes.read(conversation);
    const isWhole = this.isWhole(conversation, earlier);
    const note: WorktreeNote = {
      base: earlier?.base ?? (await workspace.shell.git('rev-parse', '--verify', 'HEAD^{commit}')),
      target: await currentBranch(workspace.shell),
      prefix: workspace.prefix,
      ...earlier,
      stage: isWhole && earlier ? earlier.stage : 'setting-up',
    };
    await this.makeRoom(conversation);
    if (earlier?.stage === 'checking-out') await this.discard(origin);
    await this.notes.write(conversation, note);
    await (isWhole ? this.mend(origin, note) : this.checkOut(origin, note));
    await this.publish(origin);
    return note;
  }

  /** Before a turn. */
  async bring(origin: Origin): Promise<void> {
    const { conversation, workspace, settings } = origin;
    const agent = await this.open(origin);
    await lendSettings(workspace, conversation, agent.gitDir, settings);
    await bringRefs(workspace, conversation, agent.shell);
  }

  /** After a turn, and whenever someone may have committed there by hand. */
  async publish(origin: Origin, tell?: (notice: string) => void): Promise<void> {
    const { conversation, workspace } = origin;
    const note = await this.notes.read(conversation);
    const agent = await this.open(origin);
    const published = await publishBranch(workspace, conversation, agent, note?.published ?? null);
    if (note && published !== note.published) await this.notes.write(conversation, { ...note, published });
    if (tell) for (const notice of await commitsElsewhere(workspace, conversation, agent)) tell(notice);
  }

  async unsavedWork(origin: Origin): Promise<UnsavedWork> {
    const { conversation, workspace } = origin;
    const isThere = this.isWhole(conversation, await this.notes.read(conversation));
    if (isThere) await this.ensure(origin);
    const targets = new Set([
      ...(await targetsOf(workspace.shell, conversation, await this.notes.read(conversation))),
      // A detached HEAD may only be looking at the work, and keeps none of it.
      ...((await currentBranch(workspace.shell)) ? await targetsOf(workspace.shell, conversation, null) : []),
    ]);
    return unsavedWork(workspace, conversation, isThere ? await this.open(origin) : null, [...targets]);
  }

  async remove(origin: Origin): Promise<void> {
    const { conversation, workspace } = origin;
    const { shell } = workspace;
    requireSaved(await this.unsavedWork(origin), branchOf(conversation));
    await this.discard(origin);
    // A branch that was squashed in is kept, since only it has the single commits.
    await shell.ask('branch', '--delete', branchOf(conversation));
    await shell.ask('update-ref', '-d', sideRefOf(conversation));
    await this.notes.remove(conversation);
    // It stays if the agent has put something beside its worktree.
    await rmdir(dirname(this.topOf(conversation))).catch(() => undefined);
  }

  private isWhole(conversation: string, note: WorktreeNote | null): boolean {
    return existsSync(this.topOf(conversation)) && note?.stage !== 'checking-out';
  }

  /** A worktree is made and taken apart here, so that a crash leaves it whole or not at all. */
  private draftOf(conversation: string): string {
    return join(dirname(this.topOf(conversation)), '.decklog-draft');
  }

  private async checkOut(origin: Origin, { base, prefix }: WorktreeNote): Promise<void> {
    const { conversation, workspace } = origin;
    const linked = await findLinkedState(workspace, this.topOf(conversation));
    if (linked) await dropLinkedState(workspace.shell, linked);
    const draft = await this.makeRepository(origin, (await workspace.shell.commitOf('HEAD')) ?? base);
    await draft.git('reset', '--quiet', '--hard');
    // A workspace in which nothing is committed is not part of the checkout.
    await draft.must(`mkdir -p ${quote(`./${prefix}`)}`);
    await workspace.shell.must(
      `mv ${[this.draftOf(conversation), this.topOf(conversation)].map(quote).join(' ')}`,
    );
  }

  /** Files that have lost their repository, or that version 0.1 checked out, get one. They stay as they are. */
  private async mend(origin: Origin, { base }: WorktreeNote): Promise<void> {
    const { conversation, workspace, settings } = origin;
    const top = this.topOf(conversation);
    const gitDir = join(top, '.git');
    const linked = await findLinkedState(workspace, top);
    if (!statSync(gitDir, { throwIfNoEntry: false })?.isDirectory()) {
      const draft = await this.makeRepository(origin, base);
      const made = join(this.draftOf(conversation), '.git');
      if (linked) await copyLinkedState(workspace.shell, linked, top, made);
      else await draft.git('read-tree', 'HEAD');
      await copyStashes(workspace.shell, draft, branchOf(conversation));
      const swap = `rm -f ${quote(gitDir)} && mv ${quote(made)} ${quote(gitDir)} && rmdir ${quote(dirname(made))}`;
      await workspace.shell.must(swap);
      await workspace.shell.at(top).ask('update-index', '-q', '--refresh');
    }
    if (linked) await dropLinkedState(workspace.shell, linked);
    // The workspace may have been moved, or cloned anew.
    const isLent = existsSync(join(lentFolder(workspace, conversation), 'objects'));
    await lendSettings(workspace, conversation, gitDir, settings);
    if (!isLent) await lendObjects(workspace, conversation);
  }

  /** One with no files, in the draft folder, on the conversation's branch. If there is none, it begins at `start`. */
  private async makeRepository(
    { conversation, workspace, settings }: Origin,
    start: string,
  ): Promise<GitShell> {
    const { shell, format } = workspace;
    const [folder, branch] = [this.draftOf(conversation), branchOf(conversation)];
    const gitDir = join(folder, '.git');
    const lent = lentFolder(workspace, conversation);
    await shell.must(`rm -rf ${quote(folder)} ${quote(lent)}/info-* ${quote(lent)}/shallow`);
    const init = [
      'init',
      '--quiet',
      '--template=',
      `--object-format=${format}`,
      `--initial-branch=${branch}`,
    ];
    await shell.with({ GIT_DEFAULT_REF_FORMAT: 'files' }).git(...init, folder);
    const draft = shell.at(folder);
    await draft.git('config', 'include.path', SETTINGS_FILE);
    await lendSettings(workspace, conversation, gitDir, settings);
    await bringFirstRefs(workspace, conversation, gitDir);
    const tip = (await shell.commitOf(sideRefOf(conversation))) ?? (await draft.commitOf('HEAD')) ?? start;
    await draft.git('update-ref', '-m', 'clone: Made', 'HEAD', tip);
    const sparse = await shell.ask('config', '--get-regexp', '^(core.sparsecheckout|index.sparse)');
    for (const setting of linesOf(sparse)) await draft.git('config', ...`${setting} true`.split(' ', 2));
    const patterns = 'info/sparse-checkout';
    if (sparse) await shell.write(join(gitDir, patterns), await shell.read(join(workspace.gitDir, patterns)));
    return draft;
  }

  /** Tools such as Go's leave folders that cannot be written. */
  private async discard({ conversation, workspace }: Origin): Promise<void> {
    const top = this.topOf(conversation);
    const draft = quote(this.draftOf(conversation));
    const empty = `{ rm -rf ${draft} || { find ${draft} -type d -exec chmod u+rwx {} \\; && rm -rf ${draft}; }; }`;
    const move = `{ [ ! -e ${quote(top)} ] || mv ${quote(top)} ${draft}; }`;
    const lent = quote(lentFolder(workspace, conversation));
    const linked = await findLinkedState(workspace, top);
    await workspace.shell.must(`${empty} && ${move} && ${empty} && rm -rf ${lent}`);
    if (linked) await dropLinkedState(workspace.shell, linked);
  }

  private async makeRoom(conversation: string): Promise<void> {
    const around = dirname(this.topOf(conversation));
    try {
      await mkdir(this.root, { recursive: true, mode: 0o711 });
      await mkdir(around, { recursive: true, mode: 0o700 });
      if (this.account) await lchown(around, this.account.uid, this.account.gid);
    } catch (cause) {
      const remedy = 'Set "worktrees" in decklog.yaml to a folder that Decklog may write.';
      throw new DecklogError('refused', 'The folder for worktrees cannot be written.', remedy, { cause });
    }
  }
}

function requireSaved({ uncommittedFiles, unmergedCommits }: UnsavedWork, branch: string): void {
  const counted = (count: number, thing: string): string[] =>
    count === 0 ? [] : [`${count} ${thing}${count === 1 ? '' : 's'}`];
  const held = [
    ...counted(uncommittedFiles, 'uncommitted file'),
    ...counted(unmergedCommits, 'unmerged commit'),
  ];
  if (held.length === 0) return;
  throw new DecklogError(
    'refused',
    `The worktree is kept, since it has ${held.join(' and ')}.`,
    `Commit there, fetch that with "decklog worktree list", and merge ${branch}. Or discard the work there with git.`,
  );
}
