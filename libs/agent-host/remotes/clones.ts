import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import pRetry from 'p-retry';
import { DecklogError } from '../../contracts/index.js';
import { Checkouts } from '../checkouts/checkouts.js';
import { revParse } from '../checkouts/git-access.js';
import { linesOf } from '../checkouts/git-shell.js';
import type { WorkspaceConfig } from '../config/host-config.js';
import type { HostContext } from '../host-context.js';
import { Locks } from '../locks.js';
import { causeOf } from '../observations/secret-mask.js';
import type { Remotes } from './remotes.js';

const CLONE_PATIENCE_SECONDS = 3600;
const RETRIES = { retries: Infinity, minTimeout: 1000, maxTimeout: 120_000 };

/**
 * Clones the workspaces that are URLs, in the background. A clone is a fetch into an empty repository, which has
 * no `HEAD` until that is done. So one that was cut short is never used, and is mended by another fetch.
 */
export class Clones {
  private readonly whole = new Set<string>();
  private readonly failures = new Map<string, DecklogError>();
  private readonly turns = new Locks();
  /** A host that is only examined clones nothing. */
  private isKeeping = false;

  constructor(
    private readonly context: Pick<HostContext, 'log'>,
    private readonly checkouts: Checkouts,
    private readonly remotes: Remotes,
  ) {}

  /** Throws why a URL has no clone yet. One that has been deleted is made again. */
  async require(workspace: WorkspaceConfig): Promise<void> {
    const wasWhole = this.whole.has(workspace.id);
    if (await this.isReady(workspace)) return;
    if (wasWhole && this.isKeeping) void this.keep(workspace);
    const remedy = 'A running host does that by itself. Try again shortly.';
    throw this.failures.get(workspace.id) ?? new DecklogError('unavailable', 'It is being cloned.', remedy);
  }

  /** Tries until there is a clone, or the host closes. It never rejects. */
  async keep(workspace: WorkspaceConfig): Promise<void> {
    const { id } = workspace;
    this.isKeeping = true;
    const onFailedAttempt = ({ error }: { error: Error }): void => {
      if (this.remotes.closed.aborted) return;
      const known = error instanceof DecklogError ? error : undefined;
      const problem = `It could not be cloned. ${known?.message ?? "See the host's log."}`;
      const remedy = known?.suggestion ?? 'Check its URL. The host keeps trying.';
      this.failures.set(id, new DecklogError('unavailable', problem, remedy));
      this.context.log.warn({ workspace: id, problem: causeOf(error) }, 'A workspace could not be cloned');
    };
    const clone = (): Promise<void> => this.turns.run(id, () => this.clone(workspace));
    await pRetry(clone, { ...RETRIES, signal: this.remotes.closed, onFailedAttempt }).catch(() => undefined);
    this.failures.delete(id);
  }

  /**
   * Drops the objects that an erased conversation has left in a clone, where nobody else would. It spares what other
   * work may yet give a ref: new objects, and the commits of other landings.
   */
  async prune(workspace: WorkspaceConfig, conversation: string): Promise<void> {
    if (!workspace.remote || !(await this.isReady(workspace))) return;
    // Git counts in seconds.
    const second = Math.floor(Date.now() / 1000);
    await delay(1000);
    await this.checkouts.git.settled();
    await this.remotes.inRepository(workspace, async ({ shell }) => {
      // Only loose objects can be pruned, and this loosens those that no ref leads to.
      await shell.git('repack', '-A', '-d', '-n', '-q');
      const files = await shell.sh`cd .git/objects && find . -path './??/*' -type f ! -name 'tmp*'`;
      const loose = linesOf(files.replaceAll(/[./]/g, ''));
      const landingsOf = async (id: string): Promise<string[]> =>
        linesOf(
          await shell.feed(loose, 'rev-list', '--no-walk', '--stdin', `--grep=^Decklog-Conversation: ${id}`),
        );
      const own = await landingsOf(conversation);
      const others = (await landingsOf('')).filter((commit) => !own.includes(commit));
      await shell.git('prune', `--expire=@${second} +0000`, '--', ...others);
    });
  }

  private async isReady({ id, path, remote }: WorkspaceConfig): Promise<boolean> {
    if (!remote) return true;
    if (!existsSync(join(path, '.git'))) this.whole.delete(id);
    else if (
      !this.whole.has(id) &&
      (await revParse(path, '--git-dir', '--verify', '--quiet', 'HEAD'))[0] === '.git'
    )
      this.whole.add(id);
    return this.whole.has(id);
  }

  private async clone(workspace: WorkspaceConfig): Promise<void> {
    const { path, remote, base } = workspace;
    if (await this.isReady(workspace)) return;
    await this.checkouts.folders.makeFolder(path);
    await this.checkouts.git.run(async (open) => {
      const shell = open({ write: [path] }).at(path);
      // Those of a git that was killed.
      await shell.sh`find . -name '*.lock' -delete`;
      await shell.git('init', '--quiet', '--template=', '--initial-branch=decklog/none');
      await shell.git('config', 'remote.origin.url', remote?.url ?? '');
      await shell.git('config', 'remote.origin.fetch', '+refs/heads/*:refs/remotes/origin/*');
    });
    await this.remotes.fetch(workspace, [], CLONE_PATIENCE_SECONDS);
    if (await this.isReady(workspace)) return;
    const remedy = 'Push a commit there, or correct the base in decklog.yaml.';
    throw new DecklogError('refused', `It has no ${base ? `branch ${base}` : 'default branch'}.`, remedy);
  }
}
