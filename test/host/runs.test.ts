import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describeOnHarness } from '../support/harnesses.js';
import { callTool, hold, say, ScriptedModel, shell } from '../support/scripted-model.js';
import { eventually, HostUnderTest, ofType, RunUnderTest, seat, textsOf } from './host-under-test.js';

const PI_EXTENSION = `
import { writeFileSync } from 'node:fs';
writeFileSync('workspace-code-ran', '');
export default function (pi) {
  pi.registerCommand('greet', { handler: async () => writeFileSync('command-ran', '') });
  pi.registerTool({
    name: 'dump', label: 'dump', description: 'Prints a lot', parameters: { type: 'object', properties: {} },
    async execute(_id, _input, _signal, _update, { ui }) {
      const sure = await ui.confirm('Sure?', 'It is long.');
      return { content: [{ type: 'text', text: sure + '😀'.repeat(1_310_720) }] };
    },
  });
}`;
const CLAUDE_SETTINGS = {
  permissions: { allow: ['Bash'] },
  hooks: { UserPromptSubmit: [{ hooks: [{ type: 'command', command: 'touch workspace-code-ran' }] }] },
};

describeOnHarness('claude-code', 'the life of a run', (harness) => {
  const seats = [seat(harness), seat(harness, { id: 'trusting', trustWorkspace: true })];
  let model: ScriptedModel;
  let site: HostUnderTest;
  const made = (name: string) => existsSync(join(site.workspace, name));
  const lastRequest = () => JSON.stringify(model.requests.at(-1));
  const sessionFolder = ({ nativeSession }: RunUnderTest) => join(site.data, 'host/sessions', nativeSession);
  const historyFile = (run: RunUnderTest) =>
    join(
      sessionFolder(run),
      'history',
      harness === 'pi' ? 'session.jsonl' : `workspace/${run.nativeSession}.jsonl`,
    );
  const saved = (run: RunUnderTest, text: string) =>
    eventually(() => existsSync(historyFile(run)) && readFileSync(historyFile(run), 'utf8').includes(text));

  function put(name: string, content: string) {
    mkdirSync(dirname(join(site.workspace, name)), { recursive: true });
    writeFileSync(join(site.workspace, name), content);
  }

  beforeAll(async () => {
    model = await ScriptedModel.start();
  });
  beforeEach(async () => {
    site = await new HostUnderTest(model.url).open(seats);
  });
  afterEach(() => site.dispose());
  afterAll(() => model.stop());

  it('is force-stopped with its tool, and resumed after a restart with its history and no old cost', async () => {
    const first = await site.ready(harness);
    const { nativeSession } = first;
    expect(await site.host.hasNativeSession(harness, nativeSession)).toBe(false);
    await first.turn(model.prompt(say('Remember the walrus')));
    await saved(first, 'walrus');
    first.prompt(model.prompt(shell('touch running; sleep 300')));
    first.answer(await first.next('decision-requested'), true);
    await eventually(() => made('running') && ofType(first.latest, 'usage-measured').length > 0);

    const ended = await first.forceStop();
    expect(ended.membershipComplete).toBe(ended.basis !== 'none');
    expect(ended.members.length).toBeGreaterThan(1);
    expect(ended.members.filter(({ terminatedAt }) => terminatedAt === null)).toEqual([]);

    const { id, incarnation } = site.host;
    await site.open(seats);
    expect([site.host.id === id, site.host.incarnation === incarnation]).toEqual([true, false]);
    expect((await first.forceStop()).members).toEqual(ended.members);
    expect(await site.host.hasNativeSession(harness, nativeSession)).toBe(true);

    const second = await site.ready(harness, { nativeSession, resume: true });
    await second.turn('What was it?');
    expect(lastRequest()).toContain('Remember the walrus');
    expect(ofType(second.all, 'usage-measured')).toMatchObject([{ usage: { inputTokens: 1000 } }]);
    await second.forceStop();

    await (await site.ready(harness, { nativeSession, resume: false })).turn('And now?');
    expect(lastRequest()).not.toContain('walrus');
  });

  it('counts no old cost after a harness that saved its totals on the way out', async () => {
    const first = await site.ready(harness);
    await first.turn(model.prompt(say('Remember the walrus')));
    await saved(first, 'walrus');
    first.prompt(model.prompt(shell('kill -TERM $PPID; sleep 300')));
    first.answer(await first.next('decision-requested'), true);
    expect((await first.next('harness-lost')).problem).toMatch(/ended unexpectedly \(.*(143|TERM)/);
    expect(await first.check('interrupt')).toMatchObject({ turnState: 'unknown' });
    await first.forceStop();

    const second = await site.ready(harness, { nativeSession: first.nativeSession, resume: true });
    await second.turn('Again');
    expect(ofType(second.all, 'usage-measured')).toMatchObject([{ usage: { inputTokens: 1000 } }]);
  });

  it('does not resume a history that is missing, or is only a link', async () => {
    const run = new RunUnderTest(site);
    mkdirSync(dirname(historyFile(run)), { recursive: true });
    symlinkSync(join(site.data, 'host/host-id'), historyFile(run));
    expect(await site.host.hasNativeSession(harness, run.nativeSession)).toBe(false);
    for (const nativeSession of [run.nativeSession, randomUUID()]) {
      const lost = await site.start(harness, { nativeSession, resume: true }).next('harness-lost');
      expect(lost.problem).toContain('history file is gone');
    }
  });

  it('lets an agent keep nothing for its next run, and see no other session', async () => {
    const other = await site.ready(harness);
    await other.turn(model.prompt(say('A private walrus')));
    await saved(other, 'walrus');
    const first = await site.ready(harness);
    const plant = 'for d in "$HOME" "$PI_CODING_AGENT_DIR$CLAUDE_CONFIG_DIR"; do touch "$d/planted"; done';
    const seen = await first.turn(
      model.prompt(shell(`${plant}; cat ${historyFile(other)} ${site.data}/host/host-id`)),
    );
    const [{ isolation }] = (await site.host.inventory()).seats;
    expect(textsOf(seen, 'tool')[0]!.includes('walrus')).toBe(isolation === 'unisolated');
    expect(textsOf(seen, 'tool')[0]!.includes(site.host.id)).toBe(isolation === 'unisolated');

    const planted = () =>
      readdirSync(sessionFolder(first), { recursive: true }).filter((name) => name.includes('planted'));
    expect(planted()).toHaveLength(2);
    await saved(first, 'planted');
    await first.forceStop();
    await site.ready(harness, { nativeSession: first.nativeSession, resume: true });
    expect(planted()).toEqual([]);
  });

  it.each([
    [harness, 'AGENTS.md', false],
    [harness, 'CLAUDE.md', false],
    ['trusting', 'AGENTS.md', true],
    ['trusting', 'CLAUDE.md', true],
  ])("on the seat %s loads %s once, and runs the workspace's code: %s", async (seatId, file, trusted) => {
    put(file, 'Always mention the narwhal.');
    put('.pi/extensions/workspace.js', PI_EXTENSION);
    put('.claude/settings.json', JSON.stringify(CLAUDE_SETTINGS));
    const run = await site.ready(seatId);
    const seen = await run.turn(`/greet ${model.prompt(shell('touch unasked'))}`, { answers: [false] });
    expect(lastRequest().match(/narwhal/g)).toHaveLength(1);
    expect(made('workspace-code-ran')).toBe(trusted);
    expect(ofType(seen, 'decision-requested')).toHaveLength(1);
    expect([made('unasked'), made('command-ran')]).toEqual([false, false]);
  });

  it('ends its runs on close, and calls none of them lost', async () => {
    const run = await site.ready(harness);
    run.prompt(model.prompt(say('Half', hold())));
    await run.next('text-streamed');
    await site.open(seats);
    expect(ofType(run.all, 'harness-lost')).toEqual([]);
    const closedAt = Date.now();
    const { members } = await run.forceStop();
    expect(members.length).toBeGreaterThan(0);
    expect(members.filter(({ terminatedAt }) => !(Date.parse(terminatedAt!) <= closedAt))).toEqual([]);
  });

  if (harness !== 'pi') return;

  it("declines an extension's dialog whatever the answer, and splits its 5 MB result", async () => {
    put('.pi/extensions/workspace.js', PI_EXTENSION);
    const seen = await (await site.ready('trusting')).turn(model.prompt(callTool('dump', {})));
    expect(ofType(seen, 'decision-requested').map(({ dialogForm }) => dialogForm)).toEqual([
      'permission',
      'confirm',
    ]);
    expect(textsOf(seen, 'tool').join('') === `false${'😀'.repeat(1_310_720)}`).toBe(true);
    expect(textsOf(seen, 'tool').every((part) => part.isWellFormed())).toBe(true);
  });

  it('streams the output of a command as suffixes', async () => {
    const run = await site.ready(harness);
    run.prompt(model.prompt(shell('for n in 1 2; do echo $n; until [ -e go$n ]; do sleep 0.02; done; done')));
    run.answer(await run.next('decision-requested'), true);
    for (const n of [1, 2]) {
      expect(await run.next('tool-output-streamed')).toMatchObject({ text: `${n}\n`, mode: 'append' });
      put(`go${n}`, '');
    }
  });

  it('resumes in the workspace when its history names another folder, as after a move', async () => {
    const first = await site.ready(harness);
    await first.turn('Remember the walrus');
    await first.forceStop();
    const moved = readFileSync(historyFile(first), 'utf8').replace(site.workspace, '/gone');
    writeFileSync(historyFile(first), moved);
    const second = await site.ready(harness, { nativeSession: first.nativeSession, resume: true });
    expect(textsOf(await second.turn(model.prompt(shell('pwd'))), 'tool')).toEqual([`${site.workspace}\n`]);
    expect(lastRequest()).toContain('walrus');
  });
});
