import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../../libs/contracts/digest.js';
import { describeOnHarness } from '../support/harnesses.js';
import { readFile, shell, writeFile } from '../support/scripted-model.js';
import { said, Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { killHarness } from './harness-processes.js';
import {
  awaitingApproval,
  dispositions,
  expectRefusal,
  finishTurn,
  loggedEvents,
  overLossyLink,
  provedStopped,
} from './scenes.js';
import { configWithStandIn } from './stand-in/seats.js';

const policy = { mode: 'auto-edit', allow: ['echo *', 'true'], deny: ['touch forbidden *'] };
const stage = new Stage({
  config: configWithStandIn({
    'ruled-pi': { harness: 'pi', policy },
    'ruled-claude-code': { harness: 'claude-code', policy },
  }),
});

describeOnHarness('claude-code', 'an approval', (harness) => {
  it('binds its answer to the call shown, and a denial runs nothing', async () => {
    const { session } = await stage.conversation(harness);
    const { approval, sent, runs, prompt } = await awaitingApproval(stage, session);
    expect(approval.intentDigest).toBe(sha256(approval.intentDisplay.text));

    await expectRefusal(session.approve({ ...approval, intentDigest: sha256('another') }), 'intent-mismatch');
    expect(await session.deny(approval)).toMatchObject({ state: 'resolved', chosen: 'deny' });
    await expectRefusal(session.approve(approval), 'approval-not-pending');
    expect((await sent.ended).state).toBe('finished');
    expect(runs()).toBe(0);
    expect(stage.model.requestsFor(prompt)[1].toolResults[0]).toContain('denied');
  });

  it('ends when its agent is killed, and a late answer is refused', async () => {
    const { id, owner, session } = await stage.conversation(harness);
    const { approval, sent, runs } = await awaitingApproval(stage, session);
    killHarness(stage, session);

    await provedStopped(session);
    expect(await sent.ended).toMatchObject({ state: 'failed', reasonCode: 'harness-lost' });
    expect(session.state).toMatchObject({ approvals: [], queue: [], stop: { request: null } });
    expect((await owner.getRecord(id, 'approval', approval.id)).state).toBe('expired');
    expect(dispositions(session)).toEqual(['not-started']);
    expect(said(session, 'notice')).toEqual([expect.stringContaining('ended unexpectedly')]);
    await expectRefusal(session.approve(approval), 'approval-not-pending');
    expect(runs()).toBe(0);
  });

  it("is answered by the seat's rules where they cover the whole command", async () => {
    const { id, session } = await stage.conversation(`ruled-${harness}`);
    const inWorkspace = (name) => join(stage.server.workspace, `${harness}-${name}`);
    const sent = await session.send(
      stage.model.prompt(
        shell('echo covered && true'),
        writeFile(inWorkspace('edited'), 'words'),
        readFile(inWorkspace('edited')),
        shell(`echo first; touch forbidden ${inWorkspace('denied')}`),
        shell(`echo $(touch ${inWorkspace('hidden')})`),
      ),
    );
    const approval = await session.until(({ approvals }) => approvals[0]);
    expect(approval.intentDisplay.text).toContain('echo $(touch');
    await session.deny(approval);
    await sent.ended;

    expect(said(session, 'tool')[0]).toContain('covered');
    expect(['edited', 'denied', 'hidden'].map((name) => existsSync(inWorkspace(name)))).toEqual([
      true,
      false,
      false,
    ]);
    const answers = await loggedEvents(stage, id, 'decision-answered');
    expect(answers.map(({ data }) => [data.allow, data.by === 'decklog:policy'])).toEqual([
      [true, true],
      [true, true],
      [true, true],
      [false, true],
      [false, false],
    ]);
    expect(answers[3].data.rule).toContain('touch forbidden *');
  });
});

describe('an approval', () => {
  it('ends when its turn fails, and a late answer is refused', async () => {
    const { session } = await stage.conversation('stand-in');
    const sent = await session.send('fail-while-asking cue');
    const approval = await session.until(({ approvals }) => approvals[0]);
    writeFileSync(join(stage.server.workspace, 'cue'), '');

    expect(await sent.ended).toMatchObject({ state: 'failed', reasonCode: 'model-error' });
    expect(session.state.approvals).toEqual([]);
    await expectRefusal(session.approve(approval), 'approval-not-pending');
    await finishTurn(session, 'finish');
  });

  it.each([
    ['before', 'to-server'],
    ['after', 'to-client'],
  ] as const)('gets one decision from an answer that is cut off %s the commit', async (moment, direction) => {
    const { id, link, session, client } = await overLossyLink(stage, 'claude-code');
    const { approval, sent, runs } = await awaitingApproval(stage, session);
    const decisions = () => loggedEvents(stage, id, 'decision-answered');

    link.lose(direction);
    const answering = session.approve(approval);
    await until(
      async () => link.lostBytes > 0 && (await decisions()).length === (moment === 'after' ? 1 : 0),
    );
    link.cut();

    expect(await answering).toMatchObject({ state: 'resolved', chosen: 'allow' });
    expect((await sent.ended).state).toBe('finished');
    const attempts = client.log.frames.filter(
      ({ data }) => data.command?.operation === 'approval' && data.kind === 'clientRequest',
    );
    expect(attempts.length).toBeGreaterThan(1);
    expect([(await decisions()).length, runs()]).toEqual([1, 1]);
  });
});
