import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { finishTurn, loggedEvents } from '../e2e/scenes.js';
import { describeEachHarness } from '../support/harnesses.js';
import { editFile, readFile, say, shell, writeFile } from '../support/scripted-model.js';
import { said } from '../support/stage.js';
import { payload, TaskStage } from '../tasks/task-stage.js';
import { Repository, worktreeOf } from '../worktrees/repository.js';

const stage = new TaskStage();

beforeAll(() => {
  new Repository(stage.server.workspace, {
    'package.json': '{"scripts":{"test":"node --test"}}',
    '.npmrc': 'update-notifier=false',
    'README.md': '# Greet\n',
    'greet.js': "exports.greet = (name) => 'Hello, ' + name;\n",
  });
});

async function start(seat, isolation) {
  const owner = await stage.person();
  const { conversation: id } = await owner.createConversation({ seat, workspace: 'main', isolation });
  const session = await owner.attach(id);
  await session.takeOver();
  return { id, owner, session };
}

const rulesOf = async (id) =>
  (await loggedEvents(stage, id, 'decision-answered')).map(({ data }) => data.rule);

describeEachHarness('with no settings', (harness) => {
  it('a feature of 25 tool calls in a worktree takes no approval', async () => {
    const { id, owner, session } = await start(harness, 'worktree');
    expect((await owner.getPolicy(id)).mode).toBe('sandboxed');
    const file = (name) => join(worktreeOf(stage.server.data, id), name);
    const test = "require('assert').equal(require('../shout.js').shout('Ann'), 'HELLO, ANN!');\n";
    const calls = [
      ...['ls -la', 'git status', 'git log --oneline | head -5', 'grep -rn greet *.js'].map((each) =>
        shell(each),
      ),
      ...['package.json', 'greet.js', 'README.md'].map((name) => readFile(file(name))),
      shell('mkdir -p test'),
      writeFile(file('test/shout.test.js'), test),
      writeFile(file('shout.js'), "exports.shout = (name) => require('./greet.js').greet(name);\n"),
      shell('node --test > "$TMPDIR/out" 2>&1; tail -3 "$TMPDIR/out"'),
      readFile(file('shout.js')),
      editFile(file('shout.js'), 'greet(name)', 'greet(name).toUpperCase()'),
      editFile(file('greet.js'), '+ name', "+ name + '!'"),
      shell(`node -p "require('./shout.js').shout('Ann')"`),
      editFile(file('README.md'), '# Greet', '# Greet and shout'),
      writeFile(file('scratch.txt'), 'notes'),
      ...['rm scratch.txt', 'for f in *.js; do node --check "$f"; done', 'git diff', 'git add -A'].map(
        (each) => shell(each),
      ),
      shell('git commit -qm "Add shout"'),
      shell('git status --short'),
      shell('git show --stat'),
      shell('npm test > /dev/null && git log -1 --format="green: %s"'),
    ];
    const sent = await session.send(stage.model.prompt(...calls));
    await Promise.race([sent.ended, session.until(({ approvals }) => approvals[0])]);

    expect(await loggedEvents(stage, id, 'approval-projected')).toEqual([]);
    expect(await rulesOf(id)).toEqual(Array(25).fill('mode: sandboxed'));
    expect(said(session, 'tool').at(-1)).toContain('green: Add shout');
    expect(readFileSync(file('README.md'), 'utf8')).toBe('# Greet and shout\n');
    expect(existsSync(join(stage.server.workspace, 'shout.js'))).toBe(false);

    await session.forceStop();
    await finishTurn(session, stage.model.prompt(shell('touch resumed')));
    expect(existsSync(file('resumed'))).toBe(true);
  });

  it('a shared folder passes commands that only read, and asks about the rest', async () => {
    const { id, session } = await start(harness, 'shared');
    await session.send(stage.model.prompt(shell('ls'), shell('git status | cat'), shell('ls > listing')));
    const asked = await session.until(({ approvals }) => approvals[0]);
    expect(asked.intentDisplay.text).toContain('ls > listing');
    expect(await rulesOf(id)).toEqual(['only reads', 'only reads']);
    expect(said(session, 'tool').join('')).toMatch(/greet\.js[^]*On branch main/);
    await session.forceStop();
  });
});

it('a task works unattended in its worktree, and is warned of approvals only in a shared folder', async () => {
  const prompt = stage.model.prompt(shell('touch made'), say(payload()));
  const task = await stage.submit({ seat: 'claude-code', prompt, checks: ['test -e made'] });
  expect(task.warnings.join()).not.toContain('approvals');
  expect((await stage.ended(task.id)).state).toBe('completed');
  expect((await stage.submit({ isolation: 'shared' })).warnings.join()).toContain('asks for approvals');
});
