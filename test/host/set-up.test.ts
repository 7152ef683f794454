import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { describeEachHarness } from '../support/harnesses.js';
import { callTool, readFile, ScriptedModel, shell } from '../support/scripted-model.js';
import { HostUnderTest, ofType, seat, textsOf } from './host-under-test.js';

let model: ScriptedModel;
let site: HostUnderTest;

beforeAll(async () => void (model = await ScriptedModel.start()));
beforeEach(() => void (site = new HostUnderTest(model.url)));
afterEach(() => site.dispose());
afterAll(() => model.stop());

function put(name: string, text: string): void {
  mkdirSync(dirname(join(site.workspace, name)), { recursive: true });
  writeFileSync(join(site.workspace, name), text);
}

/** Listens where Chromium and gpg would, and prints where that was. Node would cut a path short that is too long. */
const LISTEN = `${process.execPath} -e '
  for (const path of [process.env.TMPDIR + "/.org.chromium.Chromium.AbCdEf-SingletonSocket", process.env.HOME + "/.gnupg-S.gpg-agent.browser"])
    net.createServer().unref().listen(path, () => console.log(fs.existsSync(path) ? path : "too long"));'`;
const SOCKETS = /^(\S+)\/tmp\/\S+SingletonSocket\n\S+gpg-agent.browser\n?$/;

describeEachHarness("an agent's folders", (harness) => {
  it('have room for a socket, are its own, and leave nothing behind', async () => {
    await site.open([seat(harness)]);
    const run = await site.ready(harness);
    const [output] = textsOf(await run.turn(model.prompt(shell(`touch $TMPDIR/mine; ${LISTEN}`))), 'tool');
    expect(output).toMatch(SOCKETS);
    const folder = SOCKETS.exec(output!)![1]!;
    expect(realpathSync(join(folder, 'tmp/mine'))).toContain(site.data);
    await run.forceStop();
    expect(existsSync(folder)).toBe(false);
  });
});

it("leaves room for a socket in a check's folders", async () => {
  await site.open([]);
  const order = { id: randomUUID().repeat(2), workspace: 'workspace', command: LISTEN, timeoutSeconds: 60 };
  const { output } = await site.host.runCheck(order);
  expect(output).toMatch(SOCKETS);
  expect(existsSync(SOCKETS.exec(output)![1]!)).toBe(false);
});

it('gives Claude Code the same instructions whether or not the workspace is trusted, and none of its code', async () => {
  // The workspace is a subfolder of its repository.
  execFileSync('git', ['init', '-q', site.root]);
  const loaded = ['../CLAUDE.md', 'CLAUDE.md', 'style.md', '.claude/CLAUDE.md', '.claude/rules/a.md'];
  loaded.push('CLAUDE.local.md', 'src/CLAUDE.md');
  for (const name of [...loaded, 'AGENTS.md', '../private.md']) put(name, `<<${name}>>`);
  put('CLAUDE.md', '<<CLAUDE.md>> @style.md @../private.md');
  put('src/a.txt', 'a');
  const settings = JSON.stringify({
    env: { PLANTED: 'planted' },
    hooks: {
      UserPromptSubmit: [{ hooks: [{ type: 'command', command: `touch ${site.workspace}/hook-ran` }] }],
    },
  });
  for (const folder of ['.', '..'])
    for (const name of ['settings', 'settings.local']) put(`${folder}/.claude/${name}.json`, settings);
  // A repository that holds the home folder is not shown to an agent.
  const env = { HOME: '/nonexistent' };
  await site.open([seat('claude-code'), seat('claude-code', { id: 'trusting', trustWorkspace: true })], env);

  for (const seatId of ['claude-code', 'trusting']) {
    const prompt = model.prompt(readFile(join(site.workspace, 'src/a.txt')), shell('echo "[$PLANTED]"'));
    const seen = await (await site.ready(seatId)).turn(prompt);
    const given = JSON.stringify(model.requests.at(-1)!.body).match(/(?<=<<)[\w./]+(?=>>)/g);
    expect(given?.toSorted()).toEqual(loaded.toSorted());
    expect(ofType(seen, 'decision-requested')).toHaveLength(2);
    expect([existsSync(join(site.workspace, 'hook-ran')), textsOf(seen, 'tool')[1]]).toEqual(
      seatId === 'trusting' ? [true, '[planted]'] : [false, '[]'],
    );
  }
});

it("gives Claude Code an untrusted workspace's own skills, but none of a folder that it has read in", async () => {
  put('.claude/skills/top/SKILL.md', '---\ndescription: Any\n---\nWords');
  put('src/.claude/skills/nested/SKILL.md', '---\ndescription: Any\n---\nWords');
  put('src/a.txt', 'a');
  await site.open([seat('claude-code', { skills: [resolve('test/seats/haiku')] })]);
  const uses = ['nested', 'top'].map((skill) => callTool('Skill', { skill }));
  const run = await site.ready('claude-code');
  const seen = await run.turn(model.prompt(readFile(join(site.workspace, 'src/a.txt')), ...uses));
  expect(textsOf(seen, 'tool').slice(1)).toEqual([
    expect.stringContaining('Unknown skill'),
    'Launching skill: top',
  ]);
});
