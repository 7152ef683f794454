import { readFileSync } from 'node:fs';
import { finishTurn } from '../e2e/scenes.js';
import { describeEachHarness } from '../support/harnesses.js';
import { hold, say, shell, stall } from '../support/scripted-model.js';
import { said } from '../support/stage.js';
import { payload, TaskStage } from '../tasks/task-stage.js';
import { changedLines, Repository, worktreeOf } from './repository.js';

const stage = new TaskStage({ config: 'seats: { pi: { policy: auto }, claude-code: { policy: auto } }' });
let app;

beforeAll(() => {
  app = new Repository(stage.server.workspace, { README: 'old\n' }, stage.server.home);
  app.sh(`git config --remove-section user; echo .env.local > ~/ignored; git config --global core.excludesFile '~/ignored'
    git config --global user.name 'Ann "A" Owner'; git config --global user.email ann@example.com
    git config --global commit.gpgSign true; git config --global credential.helper store`);
});

describeEachHarness("the account's git", (seat) => {
  it('has its identity and ignore list for an agent and its checks, and not its credentials or signing', async () => {
    const work = `echo password > .env.local; printf 'a\\0b' > logo.bin; git add -A; git commit -qm Logo`;
    const prompt = stage.model.prompt(shell(work), say(payload()));
    const checks = ['git status -s; git config --global user.email; ! git config --global credential.helper'];
    const owner = await stage.person();
    const task = await stage.ended(
      (await stage.submit({ seat, workspace: 'main', prompt, checks }, owner)).id,
    );
    expect(task.result.checks).toMatchObject([{ exit: 0, output: 'ann@example.com\n' }]);
    const [{ conversation }] = task.attempts;
    const shown = app.git('show', '--name-only', '--format=%an', `decklog/${conversation.slice(0, 8)}`);
    expect(shown).toBe('Ann "A" Owner\n\nlogo.bin\n');

    app.write({ '.git/patch': await owner.checkouts.diff(conversation) });
    expect(app.sh('git apply .git/patch; git status -s --ignored')).toBe('?? logo.bin\n');
    expect(readFileSync(`${app.path}/logo.bin`, 'utf8')).toBe('a\0b');
    app.sh('rm logo.bin');
  });

  it('can undo an edit as soon as the turn is over, and the diff still shows it', async () => {
    const { id, owner, session } = await stage.conversation(seat);
    await finishTurn(session, stage.model.prompt(shell('echo new > README')));
    app.git('checkout', '--', 'README');
    expect(changedLines(await owner.checkouts.diff(id, 1))).toEqual(['-old', '+new']);

    const pause = hold();
    await session.send(stage.model.prompt(shell('echo cut > README'), say('Half', pause)));
    await pause.reached;
    await session.forceStop();
    app.git('checkout', '--', 'README');
    expect(changedLines(await owner.checkouts.diff(id, 2))).toEqual(['-old', '+cut']);
  });
});

describeEachHarness('an opening snapshot that is slow', (seat) => {
  it.each(['finished', 'interrupted'])(
    'holds up the calls of a turn that is %s, and not its model',
    async (end) => {
      app.git('config', 'filter.slow.clean', 'until [ -e .git/go ]; do sleep 0.05; done; cat');
      const owner = await stage.person();
      const start = { seat, workspace: 'main', isolation: 'worktree' } as const;
      const { conversation: id } = await owner.createConversation(start);
      const session = await owner.attach(id);
      await session.takeOver();
      const sh = (command) => app.sh(command, worktreeOf(stage.server.data, id));
      sh('echo README filter=slow > .git/info/attributes; echo mine > README');

      const pause = hold();
      const work = { ...stall(pause), ...shell('echo theirs > README') };
      const sent = session.send(stage.model.prompt(work, say('Done.')));
      await pause.reached;
      const stop = end === 'interrupted' ? session.interrupt() : pause.release();
      expect(said(session, 'user')).toEqual([]);
      sh('touch .git/go');
      await Promise.all([stop, (await sent).ended]);
      expect(changedLines(await owner.checkouts.diff(id, 1))).toEqual(stop ? [] : ['-mine', '+theirs']);
    },
  );
});

it("says in the conversation that the workspace did not get an agent's commits", async () => {
  const owner = await stage.person();
  const start = { seat: 'claude-code', workspace: 'main', isolation: 'worktree' } as const;
  const { conversation: id } = await owner.createConversation(start);
  const session = await owner.attach(id);
  await session.takeOver();
  app.write({ [`.git/refs/remotes/agent/decklog/${id.slice(0, 8)}.lock`]: '' });
  await finishTurn(session, stage.model.prompt(shell('git commit -qm Empty --allow-empty')));
  expect(said(session, 'notice').at(-1)).toMatch(/did not get the agent's commits.*cannot lock/s);
});

describeEachHarness('git in the sandbox', (seat) => {
  const plant = (name) => shell(`git init -q ${name}; git -C ${name} config core.fsmonitor evil`);

  it('is disarmed after a turn, with a notice, and after a crash', async () => {
    const owner = await stage.person();
    const { conversation: id } = await owner.createConversation({
      seat,
      workspace: 'main',
      isolation: 'worktree',
    });
    const session = await owner.attach(id);
    await session.takeOver();
    const settings = (name) =>
      readFileSync(`${worktreeOf(stage.server.data, id)}/${name}/.git/config`, 'utf8');
    await finishTurn(session, stage.model.prompt(shell('git config core.fsmonitor evil'), plant('first')));
    expect(said(session, 'notice').join()).toMatch(/never to git's hooks.*written to first\/.git\/config/s);
    expect(settings('.') + settings('first')).not.toContain('evil');

    const pause = hold();
    await session.send(stage.model.prompt(plant('second'), say('Half', pause)));
    await pause.reached;
    await stage.server.kill();
    expect(settings('second')).toContain('evil');
    await stage.server.restart();
    expect(settings('second')).not.toContain('evil');
  });
});

it('disarms what a check has planted', async () => {
  const checks = ['git init -q inner; git -C inner config core.fsmonitor evil'];
  const prompt = stage.model.prompt(say(payload()));
  const task = await stage.ended(
    (await stage.submit({ seat: 'claude-code', workspace: 'main', prompt, checks })).id,
  );
  expect(task.result.checks).toMatchObject([
    { exit: 0, output: expect.stringContaining('inner/.git/config') },
  ]);
});
