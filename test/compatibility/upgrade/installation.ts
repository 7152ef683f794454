import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { DUMMY_KEY } from '../../support/harnesses.js';
import { ServerProcess, type ServerOptions } from '../../support/server-process.js';

/** Has an archive for each release: its data folder, worktrees, workspace and backup, and what it said of them. */
export const INSTALLATIONS = 'test/compatibility/upgrade';
/** Worktrees and histories name their folders, so an archive is opened where it was made. */
export const ROOT = '/tmp/decklog-upgrade';
export const DATA = join(ROOT, 'data');
export const BACKUP = join(ROOT, 'backup');
export const ACCOUNT = join(ROOT, 'account.json');

const ADMIN_TOKEN = 'the-admin-token-of-a-kept-installation';

/** What the release answered about one conversation, and what git said of its folder. */
export interface KeptConversation {
  id: string;
  seat: string;
  folder: string;
  prompt: string;
  diff: string;
  status: string;
}

export function serve(modelUrl: string, options?: ServerOptions): Promise<ServerProcess> {
  const env = {
    ANTHROPIC_API_KEY: DUMMY_KEY,
    ANTHROPIC_BASE_URL: modelUrl,
    DECKLOG_ADMIN_TOKEN: ADMIN_TOKEN,
  };
  return ServerProcess.start({ root: ROOT, env, ...options });
}

export function run(command: string, args: string[], cwd = ROOT): string {
  const env = { PATH: process.env.PATH, HOME: join(ROOT, 'home'), GIT_CONFIG_NOSYSTEM: '1' };
  return execFileSync(command, args, { cwd, env, encoding: 'utf8', stdio: 'pipe' });
}

export function gitStatus(folder: string): string {
  return run('git', ['status', '--short', '--branch'], folder);
}
