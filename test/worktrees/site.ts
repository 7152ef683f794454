import { randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { unifiedDiff } from '../../libs/contracts/unified-diff.js';
import { Checkouts } from '../../libs/agent-host/checkouts/checkouts.js';
import { GitShell, ShellProcess } from '../../libs/agent-host/checkouts/git-shell.js';
import { CheckRunner } from '../../libs/agent-host/checks/check-runner.js';
import { Lander } from '../../libs/agent-host/landing/lander.js';
import { Pusher } from '../../libs/agent-host/landing/push.js';
import { Remotes } from '../../libs/agent-host/remotes/remotes.js';
import { openSupervisor } from '../../libs/agent-host/process-tree/open-supervisor.js';
import { SecretMask } from '../../libs/agent-host/observations/secret-mask.js';
import { Repository, worktreeOf } from './repository.js';

export const SECRET = 'the-secret-of-a-seat';
const GITCONFIG = '[user]\nname = Owner\nemail = owner@example.com\n[protocol "file"]\nallow = always\n';

/** A host's checkouts with no server or harness, and an account with a home folder. Scripts play the agents. */
export class Site {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), 'decklog-')));
  readonly home = join(this.root, 'home');
  private readonly agents: Agent[] = [];
  private readonly leaving = [];
  private readonly warnings = [];
  private readonly workspaces = [];
  checkouts: Checkouts;
  lander: Lander;
  supervisor;

  constructor() {
    beforeAll(async () => {
      const dataDir = join(this.root, 'data');
      const env = { PATH: process.env.PATH, HOME: this.home };
      const stateDir = join(dataDir, 'cohorts');
      const supervisor = await openSupervisor({
        stateDir,
        hidden: [dataDir],
        private: [`${dataDir}-worktrees`],
        env,
      });
      this.supervisor = supervisor;
      const note = (entry) => entry.paths ?? this.warnings.push(entry);
      const context = {
        dataDir,
        hidden: [],
        env,
        supervisor,
        mask: new SecretMask([SECRET]),
        log: { warn: note, error: note },
      };
      this.checkouts = new Checkouts(
        { seats: [], workspaces: this.workspaces, worktrees: `${dataDir}-worktrees` },
        context,
      );
      const checks = new CheckRunner(this.checkouts, context, 'site');
      const pusher = new Pusher(this.checkouts, new Remotes(context, this.checkouts));
      this.lander = new Lander(this.checkouts, checks, pusher, context);
    });
    beforeEach(() => {
      rmSync(this.home, { recursive: true, force: true });
      mkdirSync(this.home);
      this.repository().sh(`printf '${GITCONFIG}' > ~/.gitconfig`);
    });
    afterEach(() =>
      expect([
        ...this.warnings.splice(0),
        ...this.agents.splice(0).flatMap(({ notices }) => notices),
      ]).toEqual([]),
    );
    afterEach(() => Promise.all(this.leaving.splice(0).map((leave) => leave())));
    afterAll(async () => {
      await this.checkouts.close();
      rmSync(this.root, { recursive: true, force: true });
    });
  }

  repository(files?: Record<string, string>): Repository {
    return new Repository(join(this.root, randomUUID()), files, this.home);
  }

  /** Lets an agent into its folder as a run does. Each command then runs in the real sandbox. */
  async admit({ ref, workspace, folder }: Agent) {
    const [id, { guards }] = [randomUUID(), this.checkouts];
    const sandbox = await guards.admit(id, workspace, ref.worktree ? ref.conversation : undefined);
    const home = mkdtempSync(join(this.root, 'data', 'home-'));
    await this.checkouts.passOnGitSettings(workspace.id, home);
    const env = { PATH: process.env.PATH, HOME: home };
    const shell = await this.supervisor.launch({
      cohortRef: id,
      command: '/bin/sh',
      args: [],
      cwd: folder,
      env,
      ownFolders: [home],
      sandbox,
    });
    const inside = new GitShell(new ShellProcess(async () => shell, home));
    // Its mounts are made once it answers.
    await inside.must(':');
    const leave = async () => (await this.supervisor.end(id), guards.release(id));
    this.leaving.push(leave);
    return { sh: (command: string) => inside.sh`sh -ec ${command}`, disarm: () => guards.disarm(id), leave };
  }

  async agent(repository: Repository, isolation = 'worktree', folder = repository.path): Promise<Agent> {
    const ref = { conversation: randomUUID(), workspace: randomUUID(), worktree: isolation === 'worktree' };
    const workspace = { id: ref.workspace, path: folder, users: null };
    this.workspaces.push(workspace);
    const own = ref.worktree ? worktreeOf(join(this.root, 'data'), ref.conversation) : folder;
    const agent = new Agent(this.checkouts, ref, workspace, own, repository);
    this.agents.push(agent);
    if (ref.worktree) await agent.resume();
    return agent;
  }
}

export class Agent {
  readonly turns: { from: string; to: string }[] = [];
  readonly notices: string[] = [];

  constructor(
    private readonly checkouts: Checkouts,
    readonly ref,
    readonly workspace,
    readonly folder: string,
    private readonly repository: Repository,
  ) {}

  get branch(): string {
    return `decklog/${this.ref.conversation.slice(0, 8)}`;
  }

  resume() {
    return this.checkouts.ensureWorktree(this.ref, new AbortController().signal);
  }

  sh(command: string): string {
    return this.repository.sh(command, this.folder);
  }

  async turn(command: string): Promise<string> {
    const snapshot = async (edge) =>
      (await this.checkouts.snapshot(this.ref, edge, (notice) => this.notices.push(notice))).tree;
    const from = await snapshot('before');
    const output = this.sh(command);
    this.turns.push({ from, to: await snapshot('after') });
    return output;
  }

  /** Counts as a turn. Gives what was left, such as `a.txt edited`. */
  async undo(to = this.turns.length): Promise<string[]> {
    const { tree: present } = await this.checkouts.snapshot(this.ref, 'after', () => undefined);
    const turns = this.turns
      .slice(to - 1)
      .map((turn) => ({ before: turn.from, after: turn.to, isWhole: true }));
    const { tree, left } = await this.checkouts.undoTurns({ ...this.ref, present, turns });
    this.turns.push({ from: present, to: tree });
    return left.map(({ path, why }) => `${path} ${why}`).sort();
  }

  changes(turn?: number, binary = false) {
    const [{ from }, { to }] = [this.turns[(turn ?? 1) - 1], this.turns.at((turn ?? 0) - 1)];
    return this.checkouts.readChanges({ ...this.ref, from, to, whole: !turn, binary });
  }

  /** Such as `added a.txt`, or `added a.bin (binary)`. */
  async listed(turn?: number): Promise<string[]> {
    const { files } = await this.changes(turn);
    return files.map(({ status, path, omitted }) => `${status} ${path}${omitted ? ` (${omitted})` : ''}`);
  }

  async patch(turn?: number): Promise<string> {
    const { binaryPatch, ...changes } = await this.changes(turn, true);
    return unifiedDiff({ ...changes, missedTurns: 0 }, binaryPatch);
  }

  /** Uncommitted files, and unmerged commits. */
  async unsaved(): Promise<number[]> {
    return Object.values(await this.checkouts.inspectWorktree(this.ref));
  }

  remove() {
    return this.checkouts.removeWorktree(this.ref, () => false);
  }
}

export function commit(name: string, text = name): string {
  return `echo ${text} >> ${name}; git add ${name}; git commit -qm ${name}`;
}

export const FORGET_ALL = 'git reflog expire --expire=now --all; git gc -q --prune=now';
