import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { machineAllows } from '../support/containments.js';
import { describeOnHarness } from '../support/harnesses.js';
import { shell } from '../support/scripted-model.js';
import { said, Stage } from '../support/stage.js';
import {
  findStubbornProcesses,
  killStubbornProcesses,
  startStubbornProcesses,
  waitForStubbornProcesses,
} from '../support/stubborn-processes.js';
import { until } from '../support/until.js';
import { harnessPids, isAlive } from './harness-processes.js';
import { dispositions, expectRefusal, finishTurn, loggedEvents, midSpeech, provedStopped } from './scenes.js';

const policy = { mode: 'auto', deny: ['false'] };
const configWith = (containment) =>
  JSON.stringify({ containment, seats: { pi: { policy }, 'claude-code': { policy } } });

let tag;
beforeEach(() => void (tag = randomUUID()));
afterEach(() => killStubbornProcesses(tag));

for (const [containment, isAllowed] of Object.entries(machineAllows)) {
  (isAllowed ? describe : describe.skip)(`in a ${containment}`, () => {
    const stage = new Stage({ config: configWith(containment) });

    describeOnHarness(containment === 'subreaper' ? 'pi' : 'claude-code', 'an agent', (harness) => {
      let session;
      beforeAll(async () => ({ session } = await stage.conversation(harness)));

      /** Its turn has one call that completed, one that was denied and one that still runs. */
      async function expectAllEndedBy(stopping) {
        const running = join(stage.server.workspace, tag);
        await session.resumeAndSend(
          stage.model.prompt(
            shell(startStubbornProcesses(tag)),
            shell('false'),
            shell(`touch ${running}; sleep 120`),
          ),
        );
        const stubborn = await waitForStubbornProcesses(tag);
        await until(() => existsSync(running));
        const [harnessPid] = harnessPids(stage, session);

        await stopping();
        const proof = await provedStopped(session);
        expect([findStubbornProcesses(tag), isAlive(harnessPid)]).toEqual([[], false]);
        expect(proof.membershipEpoch).toBe(containment);
        for (const { pid, startTicks } of stubborn)
          expect(proof.members).toContainEqual(expect.objectContaining({ pid, startTicks }));
        expect(dispositions(session)).toEqual(['completed', 'not-started', 'uncertain']);
        const calls = session.state.transcript.messages
          .flatMap(({ blocks }) => blocks)
          .filter(({ type }) => type === 'tool-call');
        expect(session.state.effectReport.invocations.map(({ id }) => id)).toEqual(
          calls.slice(-3).map(({ call }) => call),
        );
        expect(session.state).toMatchObject({ stop: { externalEffects: 'uncertain' }, queue: [] });
      }

      (machineAllows['pid-namespace'] ? it : it.skip)(
        "cannot read Decklog's data, tokens or variables",
        async () => {
          const { data, home, workspace, pid, adminToken } = stage.server;
          const [savedToken, ownFile] = [join(data, 'admin-token'), join(workspace, 'own-file')];
          for (const file of [savedToken, ownFile]) writeFileSync(file, 'words');
          const store = readdirSync(join(data, 'store'), { withFileTypes: true }).filter((entry) =>
            entry.isFile(),
          );
          const files = [
            ownFile,
            savedToken,
            join(data, 'decklog.yaml'),
            `/proc/${pid}/environ`,
            ...store.map(({ name }) => join(data, 'store', name)),
          ];
          expect(files.filter((file) => !existsSync(file))).toEqual([]);

          const tryEach = `for f in ${files.join(' ')}; do head -c 1 $f >/dev/null 2>&1 && echo $f; done; true`;
          await finishTurn(session, stage.model.prompt(shell(tryEach), shell('env')));
          const [readable, env] = said(session, 'tool');
          expect(readable.trim()).toBe(ownFile);
          expect(env).toContain('PATH=');
          for (const secret of ['DECKLOG_', adminToken, `HOME=${home}`]) expect(env).not.toContain(secret);
        },
      );

      it('leaves no stubborn child after a force-stop, and the proof lists them', () =>
        expectAllEndedBy(() => session.forceStop()));

      it('leaves none after a kill of the server and a restart', () =>
        expectAllEndedBy(async () => {
          await stage.server.kill();
          expect(findStubbornProcesses(tag)).toHaveLength(4);
          await stage.server.restart();
        }));
    });
  });
}

describe('with no containment', () => {
  const stage = new Stage({ config: configWith('none') });

  it("a force-stop stays uncertain until the controller's attestation, which is not shown as a proof", async () => {
    const { id, owner, session } = await stage.conversation('claude-code');
    const { person: other } = await stage.join(id);
    const { sent } = await midSpeech(stage, session);
    const [pid] = harnessPids(stage, session);
    await expect(owner.attestStopped(id, 'too early')).rejects.toMatchObject({ code: 'refused' });

    const first = await session.forceStop();
    expect(session.state).toMatchObject({
      binding: { state: 'uncertain' },
      cohortProof: { membershipComplete: false },
    });
    expect([first.state, (await sent.ended).state, isAlive(pid)]).toEqual(['uncertain', 'failed', false]);
    await expectRefusal(session.recover(), 'not-stopped');
    expect(await session.forceStop()).toMatchObject({ state: 'uncertain', supersedes: first.id });

    await stage.server.restart();
    await session.until(({ status, binding }) => status === 'live' && binding.state === 'uncertain');
    await expect(other.attestStopped(id, 'not mine to say')).rejects.toMatchObject({ code: 'forbidden' });
    await until(
      async () =>
        (await loggedEvents(stage, id, 'stop-unproved')).length ===
        (await loggedEvents(stage, id, 'stop-requested')).length,
    );
    await owner.attestStopped(id, 'ps shows nothing');
    await session.until(({ binding }) => binding.state === 'stopped');
    expect(session.state.stop.supervisorEvidence).toBe('controller-attestation');
    expect(session.state.cohortProof).toBeNull();
    expect(await loggedEvents(stage, id, 'run-deemed-stopped')).toMatchObject([
      { data: { statement: 'ps shows nothing' }, metadata: { actor: owner.id } },
    ]);

    await finishTurn(session, 'again');
    expect(said(session, 'notice').join()).toContain('This is not a proof');
  });
});
