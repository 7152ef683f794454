import { existsSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { DecklogError, UnsavedWork } from '../../contracts/index.js';
import { targetsOf } from './base-commit.js';
import { bringFirstRefs, bringRefs, commitsElsewhere, publishBranch } from './branches.js';
import { GitSettings } from './git-settings.js';
import { GitShell, linesOf } from './git-shell.js';
import { lendObjects, lendSettings, SETTINGS_FILE, type Loan } from './lending.js';
import { copyLinkedState, copyStashes, dropLinkedState, findLinkedState } from './linked-worktree.js';
import { keptFolder, repositoryAt, type Repository } from './repository.js';
import { unsavedWork } from './unsaved-work.js';
import { branchOf, WorktreeFolders, type WorktreeNote } from './worktree-folders.js';

/** Where a worktree begins. */
export interface Origin {
  commit: string;
  /** The full name of the workspace's branch that its work is meant for, or null if there is none. */
  target: string | null;
}

/** One conversation's worktree, which is a repository of its own, for as long as its shells are open. */
export class Worktree implements Loan {
  readonly lent: string;
  readonly branch: string;
  readonly sideRef: string;
  private readonly top: string;
  /** It is made and taken apart here, so that a crash leaves it whole or not at all. */
  private readonly draft: string;
  private repository?: Repository;

  constructor(
    private readonly conversation: string,
    private readonly folders: WorktreeFolders,
    public note: WorktreeNote | null,
    readonly workspace: Repository,
    readonly settings: GitSettings,
    /** For all that touches the agent's files. */
    private readonly shell: GitShell,
  ) {
    this.lent = keptFolder(workspace.commonDir, conversation, 'lent');
    this.branch = branchOf(conversation);
    this.sideRef = `refs/remotes/agent/${this.branch}`;
    this.top = folders.topOf(conversation);
    this.draft = join(dirname(this.top), '.decklog-draft');
  }

  async open(): Promise<Repository> {
    this.repository ??= (await repositoryAt(this.shell, this.top)) ?? undefined;
    if (!this.repository) throw new DecklogError('not_found', "The conversation's worktree is missing.");
    return this.repository;
  }

  /** Reuses what is there: the worktree, or else its branch. With no origin, a new one begins at the workspace's `HEAD`. */
  async ensure(origin?: Origin): Promise<WorktreeNote> {
    const { workspace, note: earlier, isWhole } = this;
    const note: WorktreeNote = {
      base: earlier?.base ?? (await workspace.shell.git('rev-parse', '--verify', 'HEAD^{commit}')),
      target: earlier?.target ?? (await workspace.shell.currentBranch()),
      prefix: workspace.prefix,
      ...(origin && { base: origin.commit, target: origin.target, isChosen: true }),
      ...earlier,
      stage: isWhole && earlier ? earlier.stage : 'setting-up',
    };
    // The worktree's shell is shown only what is there when it starts.
    await workspace.shell.sh`mkdir -p ${this.lent}`;
    if (earlier?.stage === 'checking-out') await this.discard();
    await this.save(note);
    await (isWhole ? this.mend(note) : this.checkOut(note));
    await this.publish();
    return note;
  }

  /** Before a turn. */
  async bring(): Promise<void> {
    const { shell, gitDir } = await this.open();
    await lendSettings(this, shell, gitDir);
    await bringRefs(this, shell);
  }

  /** After a turn, and whenever someone may have committed there by hand. */
  async publish(tell?: (notice: string) => void): Promise<void> {
    const [agent, note] = [await this.open(), this.note];
    const published = await publishBranch(this, agent, note?.published ?? null);
    if (note && published !== note.published) await this.save({ ...note, published });
    if (tell) for await (const notice of commitsElsewhere(this, agent.shell)) tell(notice);
  }

  async notePushed(pushed: string[]): Promise<void> {
    if (this.note) await this.save({ ...this.note, pushed });
  }

  targets(): Promise<string[]> {
    return targetsOf(this.workspace.shell, this.branch, this.note);
  }

  /** `landed` is a commit whose changes are safe, wherever they are by now. */
  async unsavedWork(landed: string[] = []): Promise<UnsavedWork> {
    const { workspace, isWhole } = this;
    if (isWhole) await this.ensure();
    const targets = [...landed, ...(await this.targets())];
    const current = await workspace.shell.currentBranch();
    // A detached HEAD may only be looking at the work, and keeps none of it.
    if (current && current !== this.note?.target)
      targets.push(...(await targetsOf(workspace.shell, this.branch, null)));
    return unsavedWork(this, isWhole ? await this.open() : null, targets);
  }

  async remove(): Promise<void> {
    requireSaved(await this.unsavedWork());
    await this.discard();
    // A branch that was squashed in is kept, since only it has the single commits.
    await this.workspace.shell.ask('branch', '--delete', this.branch);
    await this.workspace.shell.ask('update-ref', '-d', this.sideRef);
  }

  /** With its branch, unless that has somebody else's commits. With nothing landed, all of its work is given up. */
  async drop(landed: string | null): Promise<void> {
    const { shell } = this.workspace;
    if (landed) requireSaved(await this.unsavedWork([landed]));
    await this.discard();
    const isOurs = (await shell.commitOf(`refs/heads/${this.branch}`)) === this.note?.published;
    await shell.ask('branch', isOurs ? '-D' : '--delete', this.branch);
    await shell.ask('update-ref', '-d', this.sideRef);
  }

  /** Unlike `ensure`, it gives the workspace no branch. */
  async makeCopy(commit: string): Promise<void> {
    const note: WorktreeNote = { stage: 'ready', base: commit, prefix: this.workspace.prefix };
    await this.workspace.shell.sh`mkdir -p ${this.lent}`;
    await this.save(note);
    await this.checkOut(note, commit);
  }

  async dropCopy(): Promise<void> {
    if (!this.note) return;
    await this.discard();
    await this.workspace.shell.sh`rm -rf ${dirname(this.lent)}`;
  }

  /** Git refuses to delete the branch while someone has it checked out. */
  async erase(): Promise<void> {
    const { shell } = this.workspace;
    await this.discard();
    if (await shell.commitOf(`refs/heads/${this.branch}`)) await shell.git('branch', '-D', this.branch);
    await shell.git('update-ref', '-d', this.sideRef);
  }

  get isWhole(): boolean {
    return existsSync(this.top) && this.note?.stage !== 'checking-out';
  }

  private save(note: WorktreeNote): Promise<void> {
    return this.folders.writeNote(this.conversation, (this.note = note));
  }

  private async checkOut({ base, prefix, isChosen }: WorktreeNote, commit = 'HEAD'): Promise<void> {
    const { workspace, top } = this;
    await dropLinkedState(workspace, await findLinkedState(workspace, top));
    const draft = await this.makeRepository(
      isChosen ? base : ((await workspace.shell.commitOf('HEAD')) ?? base),
    );
    await draft.git('reset', '--quiet', '--hard', commit, '--');
    // An agent could not, since it writes the repository's settings.
    if (existsSync(join(this.draft, '.gitmodules'))) await draft.ask('submodule', '--quiet', 'init');
    // A workspace in which nothing is committed is not part of the checkout.
    await draft.sh`mkdir -p ./${prefix} && mv ${this.draft} ${top}`;
  }

  /** Files that have lost their repository, or that version 0.1 checked out, get one. They stay as they are. */
  private async mend({ base }: WorktreeNote): Promise<void> {
    const { workspace, shell, top } = this;
    const [gitDir, made] = [join(top, '.git'), join(this.draft, '.git')];
    const linked = await findLinkedState(workspace, top);
    if (!statSync(gitDir, { throwIfNoEntry: false })?.isDirectory()) {
      const draft = await this.makeRepository(base);
      await (linked ? copyLinkedState(shell, linked, top, made) : draft.git('read-tree', 'HEAD'));
      await copyStashes(workspace.shell, draft, this.branch);
      await shell.sh`rm -f ${gitDir} && mv ${made} ${gitDir} && rmdir ${this.draft}`;
      await shell.at(top).ask('update-index', '-q', '--refresh');
    }
    await dropLinkedState(workspace, linked);
    // The workspace may have been moved, or cloned anew.
    await lendSettings(this, shell, gitDir);
    if (!existsSync(join(this.lent, 'objects'))) await lendObjects(this);
  }

  /** One with no files, in the draft folder, on the conversation's branch. If there is none, it begins at `start`. */
  private async makeRepository(start: string): Promise<GitShell> {
    const { shell, format, gitDir } = this.workspace;
    await shell.sh`rm -f ${this.lent}/info-* ${this.lent}/shallow`;
    await this.shell.sh`rm -rf ${this.draft} && mkdir ${this.draft}`;
    const draft = this.shell.at(this.draft);
    const options = [
      '--quiet',
      '--template=',
      `--object-format=${format}`,
      `--initial-branch=${this.branch}`,
    ];
    await draft.with({ GIT_DEFAULT_REF_FORMAT: 'files' }).git('init', ...options);
    await draft.git('config', 'include.path', SETTINGS_FILE);
    await lendSettings(this, draft, '.git');
    await bringFirstRefs(this, draft);
    const [tip = start] = await shell.commitsOf([this.sideRef, `refs/heads/${this.branch}`]);
    await draft.git('update-ref', '-m', 'clone: Made', 'HEAD', tip);
    const sparse = await shell.ask('config', '--get-regexp', '^(core.sparsecheckout|index.sparse)');
    for (const setting of linesOf(sparse)) await draft.git('config', ...`${setting} true`.split(' ', 2));
    const patterns = 'info/sparse-checkout';
    if (sparse) await draft.write(join('.git', patterns), await shell.read(join(gitDir, patterns)));
    return draft;
  }

  private async discard(): Promise<void> {
    const { workspace, shell, top, draft } = this;
    // Tools such as Go's leave folders that cannot be written.
    const dropDraft = (): Promise<string> =>
      shell.sh`rm -rf ${draft} || { find ${draft} -type d -exec chmod u+rwx {} \; && rm -rf ${draft}; }`;
    const linked = await findLinkedState(workspace, top);
    await dropDraft();
    await shell.sh`[ ! -e ${top} ] || mv ${top} ${draft}`;
    await dropDraft();
    await workspace.shell.sh`rm -rf ${this.lent}`;
    await dropLinkedState(workspace, linked);
  }
}

function requireSaved({ uncommittedFiles, unmergedCommits }: UnsavedWork): void {
  const held = Object.entries({ 'uncommitted file': uncommittedFiles, 'unmerged commit': unmergedCommits })
    .filter(([, count]) => count > 0)
    .map(([thing, count]) => `${count} ${thing}${count === 1 ? '' : 's'}`);
  if (held.length === 0) return;
  throw new DecklogError(
    'refused',
    `The worktree is kept, since it has ${held.join(' and ')}.`,
    'Land that work, or discard it.',
  );
}
