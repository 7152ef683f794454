import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { finishTurn, loggedEvents, midSpeech } from '../e2e/scenes.js';
import { describeOnHarness } from '../support/harnesses.js';
import { editFile, readFile, shell, together, writeFile } from '../support/scripted-model.js';
import { said, Stage } from '../support/stage.js';
import { decklog, environmentOf } from '../terminal/command-line.js';

const policy = { allow: ['npm test'] };
const stage = new Stage({ config: JSON.stringify({ seats: { pi: { policy }, 'claude-code': { policy } } }) });

beforeAll(() => {
  const { workspace } = stage.server;
  writeFileSync(join(workspace, 'package.json'), '{"scripts":{"test":"echo all green"}}');
  writeFileSync(join(workspace, '.npmrc'), 'update-notifier=false');
  writeFileSync(join(workspace, 'x'), '');
  mkdirSync(join(workspace, '../outside'));
  symlinkSync('../outside', join(workspace, 'link'));
});

describeOnHarness('claude-code', 'a switch of policy', (harness) => {
  const file = (name) => join(stage.server.workspace, `${harness}-${name}`);
  let id, owner, session;
  beforeAll(async () => ({ id, owner } = await stage.conversation(harness)));
  beforeEach(async () => {
    session = await owner.attach(id);
    await session.takeOver();
  });

  it('is for the controller alone, and among the modes that the seat permits', async () => {
    const { person: watcher } = await stage.join(id);
    await expect(watcher.switchPolicy(id, 'auto-edit')).rejects.toMatchObject({ code: 'forbidden' });
    await expect(stage.admin.getPolicy(id)).rejects.toMatchObject({ code: 'not_found' });
    await expect(owner.switchPolicy(id, 'auto')).rejects.toThrow('does not permit the policy auto');
    await expect(owner.switchPolicy(id, 'yolo')).rejects.toMatchObject({ code: 'invalid_input' });
    expect(await watcher.getPolicy(id)).toEqual({
      mode: 'ask',
      modes: ['ask', 'auto-edit', 'sandboxed'],
      planning: false,
    });
  });

  it('is logged, and a refactor of 40 calls that waited behind it needs no approval', async () => {
    const files = Array.from({ length: 13 }, (_, index) => file(`${index}.ts`));
    const refactor = stage.model.prompt(
      together(...files.map((path) => writeFile(path, 'old'))),
      together(...files.map((path) => readFile(path))),
      together(...files.map((path) => editFile(path, 'old', 'new'))),
      shell('npm test'),
    );
    const { release } = await midSpeech(stage, session);
    const waiting = await session.send(refactor);

    const { stdout } = await decklog(environmentOf(stage, owner), ['policy', id, 'auto-edit', '--json']);
    expect(JSON.parse(stdout).mode).toBe('auto-edit');
    await session.until(() => said(session, 'notice').at(-1)?.endsWith('from ask to auto-edit.'));
    expect(session.state.queue.map(({ state }) => state)).toEqual(['working', 'queued']);
    release();

    expect((await waiting.ended).state).toBe('finished');
    expect(files.map((path) => readFileSync(path, 'utf8'))).toEqual(files.map(() => 'new'));
    expect(said(session, 'tool').at(-1)).toContain('all green');
    const facts = await loggedEvents(stage, id);
    const ofType = (type) => facts.filter((fact) => fact.type === type);
    expect(ofType('policy-switched')).toMatchObject([
      { data: { mode: 'auto-edit' }, metadata: { actor: owner.id } },
    ]);
    expect(ofType('approval-projected')).toEqual([]);
    expect(ofType('decision-answered').map(({ data }) => data.rule)).toEqual([
      ...Array(39).fill('mode: auto-edit'),
      'allow: npm test',
    ]);
  });

  it('still asks about a second command, a substitution, a redirect and a link that leads out', async () => {
    const risky = ['npm test; rm -rf x', 'npm test $(rm x)', 'npm test > x'];
    const escape = join(stage.server.workspace, 'link/escaped');
    const sent = await session.send(
      stage.model.prompt(...risky.map((command) => shell(command)), writeFile(escape, '')),
    );
    for (const shown of [...risky, escape]) {
      await session.deny(
        await session.until(({ approvals }) =>
          approvals.find(({ intentDisplay }) => intentDisplay.text.includes(shown)),
        ),
      );
    }
    await sent.ended;
    expect(readFileSync(join(stage.server.workspace, 'x'), 'utf8')).toBe('');
    expect(readdirSync(join(stage.server.workspace, 'link'))).toEqual([]);
  });

  it('outlives a stop, and a switch back holds at once', async () => {
    await session.forceStop();
    await finishTurn(session, stage.model.prompt(writeFile(file('after'), '')));
    expect(existsSync(file('after'))).toBe(true);

    await owner.switchPolicy(id, 'ask');
    await session.send(stage.model.prompt(writeFile(file('asked'), '')));
    await session.until(({ approvals }) => approvals[0]);
    expect(existsSync(file('asked'))).toBe(false);
  });
});
