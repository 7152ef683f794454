import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** A repository as its owner uses it, with none of the machine's git settings. */
export class Repository {
  constructor(
    readonly path: string,
    files?: Record<string, string>,
    private readonly home?: string,
  ) {
    mkdirSync(path, { recursive: true });
    this.git('init', '-q', '-b', 'main');
    this.git('config', 'user.name', 'Owner');
    this.git('config', 'user.email', 'owner@example.com');
    if (files) this.commit(files);
  }

  git(...args: string[]): string {
    return this.run(args);
  }

  write(files: Record<string, string>): void {
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(this.path, name)), { recursive: true });
      writeFileSync(join(this.path, name), text);
    }
  }

  commit(files: Record<string, string>): void {
    this.write(files);
    this.git('add', '--', ...Object.keys(files));
    this.git('commit', '-qm', 'Work');
  }

  /** Throws unless the diff applies to the files as they are. */
  checkPatch(diff: string): void {
    this.run(['apply', '--check'], diff);
  }

  /** As the account's shell would, in the repository or another folder. */
  sh(command: string, cwd = this.path): string {
    return execFileSync('sh', ['-ec', command], { ...this.options, cwd });
  }

  private run(args: string[], input?: string): string {
    return execFileSync('git', ['-c', 'safe.directory=*', ...args], { ...this.options, input });
  }

  private get options() {
    const env = {
      PATH: process.env.PATH,
      HOME: this.home,
      GIT_CONFIG_NOSYSTEM: '1',
      GIT_OPTIONAL_LOCKS: '0',
    };
    return { cwd: this.path, env, encoding: 'utf8', stdio: 'pipe' } as const;
  }
}

export function worktreeOf(data: string, conversation: string): string {
  return join(`${data}-worktrees`, conversation, conversation.slice(0, 8));
}

export function changedLines(diff: string): string[] {
  return diff.split('\n').filter((line) => /^[-+](?!-- |\+\+ )/.test(line));
}
