import { mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { finishTurn } from '../../e2e/scenes.js';
import { ScriptedModel, shell } from '../../support/scripted-model.js';
import { said } from '../../support/stage.js';
import { validatedClient } from '../../support/validated-client.js';
import { MAIN } from '../../terminal/command-line.js';
import { ACCOUNT, BACKUP, DATA, gitStatus, INSTALLATIONS, ROOT, run, serve } from './installation.js';

describe.each(readdirSync(INSTALLATIONS).filter((name) => name.endsWith('.tar.gz')))('%s', (archive) => {
  let model, server, admin, kept;
  const git = (...args) => run('git', args, server.workspace);

  beforeEach(async () => {
    rmSync(ROOT, { recursive: true, force: true });
    mkdirSync(ROOT);
    run('tar', ['--no-same-owner', '-xzf', resolve(INSTALLATIONS, archive)]);
    kept = JSON.parse(readFileSync(ACCOUNT, 'utf8'));
    model = await ScriptedModel.start();
  });
  afterEach(async () => {
    await server?.dispose();
    await model.stop();
  });

  async function start() {
    server = await serve(model.url);
    admin = validatedClient({ url: server.url, token: server.adminToken });
  }

  /** The agent remembers its first prompt, and finds its files as it left them. */
  async function resume({ id, folder, prompt, diff, status }, command) {
    expect(await admin.checkouts.diff(id)).toBe(diff);
    const session = await admin.attach(id);
    const again = model.prompt(shell(`git status --short --branch; ${command}`));
    await finishTurn(session, again);
    expect(said(session, 'user')).toEqual([prompt, again]);
    expect(said(session, 'tool').at(-1)).toContain(status.trim());
    expect(JSON.stringify(model.requestsFor(again)[0].body.messages)).toContain(prompt);
    expect(await admin.checkouts.diff(id, 1)).toBe(diff);
    await session.forceStop();
    session.close();
    return gitStatus(folder);
  }

  it('opens, and its agents go on to work that can be merged', async () => {
    await start();
    const [first, second, shared] = kept;
    // Version 0.1.1 served this file, which the account ignores.
    const unleaked = shared.diff.replace(/^diff --git a\/.env.local.*?(?=^diff)/ms, '');
    expect(await admin.checkouts.diff(shared.id)).toBe(unleaked);

    git('commit', '-q', '--allow-empty', '-m', 'Meanwhile');
    for (const conversation of [first, second]) {
      const branch = `decklog/${conversation.id.slice(0, 8)}`;
      const finish = 'git add -A; git commit -qm Rest; git rebase -q main';
      expect(await resume(conversation, finish)).toBe(`## ${branch}\n`);
      expect(await admin.checkouts.diff(conversation.id)).toBe(conversation.diff);
      expect(git('log', '--format=%s', branch)).toBe('Rest\nDone\nMeanwhile\nFirst\n');
    }
    expect(git('worktree', 'list').trim().split('\n')).toHaveLength(1);
    git('merge', '-q', `decklog/${first.id.slice(0, 8)}`);
    await admin.checkouts.removeWorktree(first.id);
    expect(await admin.checkouts.diff(first.id, 1)).toBe(first.diff);
    expect(server.stderr).not.toMatch(/"level":("(warn|error|fatal)"|[456]0)/);
  });

  it('is restored from its backup, also after git has pruned the worktrees', async () => {
    rmSync(DATA, { recursive: true });
    const [first, second] = kept;
    rmSync(join(ROOT, 'workspace/.git/worktrees', second.id.slice(0, 8)), { recursive: true, force: true });
    run(process.execPath, [MAIN, 'restore', BACKUP, '--data', DATA]);
    await start();
    const work = { uncommittedFiles: 2, unmergedCommits: 1 };
    expect((await admin.checkouts.listWorktrees()).items).toMatchObject([{ work }, { work }]);
    expect(await resume(first, 'true')).toBe(first.status);
    await resume({ ...second, status: 'M notes.txt\n?? new.txt' }, 'true');
  });
});
