import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** A repository as its owner uses it, with none of the machine's git settings. */
export class Repository {
  constructor(
    readonly path: string,
    files?: Record<string, string>,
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

  worktreeOf(conversation: string): string | undefined {
    return /^worktree (.*)/.exec(
      this.git('worktree', 'list', '--porcelain')
        .split('\n\n')
        .find((entry) => entry.includes(conversation)) ?? '',
    )?.[1];
  }

  private run(args: string[], input?: string): string {
    const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1', GIT_OPTIONAL_LOCKS: '0' };
    const options = { cwd: this.path, env, input, encoding: 'utf8', stdio: 'pipe' } as const;
    return execFileSync('git', ['-c', 'safe.directory=*', ...args], options);
  }
}

export function changedLines(diff: string): string[] {
  return diff.split('\n').filter((line) => /^[-+](?!-- |\+\+ )/.test(line));
}
