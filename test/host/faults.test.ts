import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ID_PATTERN } from '../../libs/contracts/index.js';
import { MAX_UNACKNOWLEDGED } from '../../libs/agent-host/observations/outbox.js';
import { canRunPi } from '../support/harnesses.js';
import { hold, ScriptedModel } from '../support/scripted-model.js';
import { eventually, HostUnderTest, ofType, RunUnderTest, seat, textsOf } from './host-under-test.js';

let model: ScriptedModel;
let site: HostUnderTest;

function scriptSeat(id: string, script: string, harness: 'pi' | 'claude-code' = 'claude-code') {
  const executable = join(site.root, id);
  writeFileSync(executable, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return seat(harness, { id, executable, secrets: ['SEAT_TOKEN'], sandbox: { read: [__dirname] } });
}

beforeAll(async () => {
  model = await ScriptedModel.start();
  site = new HostUnderTest(model.url);
  await site.open(
    [
      scriptSeat('stand-in', `exec "${process.execPath}" "${join(__dirname, 'stand-in-harness.js')}"`),
      scriptSeat('hanging', 'touch hanging; exec sleep 300'),
      scriptSeat('dying', 'echo "cannot open $HOME/x with $SEAT_TOKEN" >&2; sleep 300 & exit 7'),
      scriptSeat(
        'old-pi',
        `echo '{"type":"response","success":false,"error":"Unknown command"}'; sleep 300`,
        'pi',
      ),
    ],
    { SEAT_TOKEN: 'Zdummy-token-of-the-seat' },
  );
});

afterAll(async () => {
  await site.dispose().finally(() => model.stop());
});

describe('a start', () => {
  it('that hangs blocks no other, and can be stopped', async () => {
    const hanging = site.start('hanging');
    hanging.prompt('waiting');
    await eventually(() => existsSync(join(site.workspace, 'hanging')));
    await site.ready('stand-in');
    expect((await hanging.forceStop()).members.length).toBeGreaterThan(0);
    expect(hanging.all.map(({ type }) => type)).toEqual(['prompt-refused', 'cohort-ended']);
  });

  it("that fails gives the harness's last words, without paths or the key", async () => {
    const { problem } = await site.start('dying').next('harness-lost');
    expect(problem).toContain('exit code 7');
    expect(problem).toContain('cannot open [path] with [masked]');
  });

  it.each([
    ['old-pi', {}, 'needs pi 1.0 or later'],
    ['nobody', {}, 'no seat "nobody"'],
    ['stand-in', { workspace: 'nowhere' }, 'no workspace "nowhere"'],
    ['stand-in', { workspace: 'missing' }, 'folder of the workspace "missing" is missing'],
    ['stand-in', { nativeSession: '../escape' }, 'not a UUID'],
    ['stand-in', { notAfter: '2020-01-01T00:00:00Z' }, 'time allowed for the start has passed'],
  ])('on %s with %j names its problem', async (seatId, changes, problem) => {
    const run = site.start(seatId, changes);
    expect((await run.next('harness-lost')).problem).toContain(problem);
    expect((await run.forceStop()).basis === 'never-spawned').toBe(seatId !== 'old-pi');
  });

  it('spawns nothing after a force-stop, nor when one overtakes it', async () => {
    const late = new RunUnderTest(site);
    await late.forceStop();
    for (const run of [late.start('stand-in'), site.start('stand-in')]) {
      await run.forceStop();
      expect(await run.forceStop()).toMatchObject({ basis: 'never-spawned', membershipComplete: true });
      expect(new Set(run.all.map(({ type }) => type))).toEqual(new Set(['cohort-ended']));
    }
  });
});

describe('a harness', () => {
  it('is held back while the server stores nothing, and loses nothing', async () => {
    const run = await site.ready('stand-in');
    const outage = hold();
    site.stored = outage.wait();
    run.prompt('flood');
    await eventually(() => run.latest.length >= MAX_UNACKNOWLEDGED);
    await site.ready('stand-in');
    expect(run.latest.length).toBeLessThan(MAX_UNACKNOWLEDGED + 5);
    outage.release();
    await run.next('turn-settled');
    expect(textsOf(run.latest, 'assistant')).toEqual(Array.from({ length: 2000 }, (_, n) => String(n)));
  });

  it('can be force-stopped while it is held back', async () => {
    const run = await site.ready('stand-in');
    const outage = hold();
    site.stored = outage.wait();
    run.prompt('flood');
    await eventually(() => run.latest.length >= MAX_UNACKNOWLEDGED);
    const ended = await run.forceStop().finally(outage.release);
    expect(run.all.at(-1)).toBe(ended);
    expect(textsOf(run.latest, 'assistant').length).toBeGreaterThan(MAX_UNACKNOWLEDGED);
  });

  it('has an unreadable line logged, and goes on', async () => {
    await (await site.ready('stand-in')).turn('garble');
    expect(site.logged).toContainEqual(
      expect.objectContaining({ msg: 'A line from the harness is not JSON', start: 'not json [masked]' }),
    );
  });

  it('is given up when a frame makes no sense', async () => {
    const run = await site.ready('stand-in');
    run.prompt('baffle');
    expect((await run.next('harness-lost')).problem).toContain('cannot follow');
    run.prompt('more');
    await run.next('prompt-refused');
  });

  it('gets no proof while it holds input of its own', async () => {
    const run = await site.ready('stand-in');
    await run.turn('hoard');
    expect(await run.check('reconcile')).toMatchObject({
      turnState: 'unknown',
      nativePending: ['hidden-input'],
    });
  });

  it('has a question for the user declined, whatever the answer', async () => {
    const seen = await (await site.ready('stand-in')).turn('ask');
    expect(ofType(seen, 'decision-requested')).toMatchObject([{ dialogForm: 'select', verdicts: {} }]);
    expect(textsOf(seen, 'assistant')).toEqual(['deny']);
  });
});

describe('the inventory', () => {
  let other: HostUnderTest;
  const offers = async (...settings: Parameters<HostUnderTest['open']>) =>
    (await other.open(...settings)).host.inventory();

  beforeEach(() => void (other = new HostUnderTest(model.url)));
  afterEach(() => other.dispose());

  it('says what is ready, and names no path', async () => {
    const gone = seat('claude-code', { id: 'gone', executable: join(other.root, 'gone') });
    const inventory = await offers([seat('claude-code'), seat('pi'), gone]);
    expect(inventory).toMatchObject({
      seats: [
        { ready: true, problem: null, policyRevision: expect.stringMatching(ID_PATTERN) },
        { ready: canRunPi() },
        { ready: false, remedy: expect.stringContaining('"executable"') },
      ],
      workspaces: [{ ready: true }, { ready: false, remedy: expect.stringContaining('Create the folder') }],
    });
    expect(JSON.stringify(inventory)).not.toContain('/');
  });

  it('asks for a key only where the seat needs it', async () => {
    const gateway = seat('claude-code', { id: 'gateway', env: ['ANTHROPIC_AUTH_TOKEN'] });
    const { seats } = await offers([seat('claude-code', { env: ['ANTHROPIC_API_KEY'] }), gateway], {
      ANTHROPIC_API_KEY: '',
      ANTHROPIC_AUTH_TOKEN: 'dummy',
    });
    expect(seats.map(({ problem }) => problem)).toEqual(['ANTHROPIC_API_KEY is not set.', null]);
    expect((await other.start('claude-code').next('harness-lost')).problem).toContain(
      'Set ANTHROPIC_API_KEY',
    );
  });

  it('needs a fit Node for pi, unless Decklog runs on one', async () => {
    const { executable } = scriptSeat('old-node', 'echo v22.18.0');
    const [pi] = (await offers([seat('pi')], { DECKLOG_PI_NODE: executable })).seats;
    const ownNodeFits = process.versions.node.localeCompare('22.19', 'en', { numeric: true }) >= 0;
    expect(pi).toMatchObject(
      ownNodeFits ? { ready: true } : { remedy: expect.stringContaining('DECKLOG_PI_NODE') },
    );
  });

  it('changes each digest with what it stands for', async () => {
    const own = scriptSeat('own', 'true');
    const [before, strict] = (await offers([own, { ...own, policy: { ...own.policy, deny: ['rm *'] } }]))
      .seats;
    scriptSeat('own', 'false');
    const [rebuilt] = (await other.host.inventory()).seats;
    const changed = (offer: typeof before) =>
      (['engineDigest', 'configDigest', 'policyRevision'] as const).filter(
        (key) => offer![key] !== before![key],
      );
    expect([changed(rebuilt), changed(strict)]).toEqual([
      ['engineDigest'],
      ['configDigest', 'policyRevision'],
    ]);
  });
});
