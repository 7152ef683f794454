import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import Database from 'better-sqlite3';
import { finishTurn } from '../e2e/scenes.js';
import { say, shell } from '../support/scripted-model.js';
import { Stage } from '../support/stage.js';
import { decklog, environmentOf } from '../terminal/command-line.js';
import { brokenRule } from './independent-verifier.js';

const SECRET = 'QZXKWVJ-PMGYTRB';
const DRAFT = 'a thought that was never sent';
const FORMULA = '=HYPERLINK("x")';

const stage = new Stage({
  config: JSON.stringify({ seats: { 'claude-code': { policy: { allow: ['touch by-rule'] } } } }),
});
let scene;

const audit = (...args) => decklog(environmentOf(stage, stage.admin), ['audit', ...args]);
const entries = async (filter = {}) =>
  (await stage.admin.audit.listEntries({ ...filter, limit: 500 })).items.reverse();

function saved(name, text) {
  const file = join(stage.server.home, name);
  writeFileSync(file, text);
  return file;
}

async function answered(session, text, answer) {
  const sent = await session.send(text);
  await session[answer](await session.until(({ approvals }) => approvals[0]));
  await sent.ended;
}

/** Changes a store's file behind the back of a server that is stopped meanwhile. */
async function tamper(file, sql) {
  await stage.server.stop();
  const database = new Database(join(stage.server.data, 'store', file));
  for (const trigger of database
    .prepare("SELECT name FROM sqlite_master WHERE type = 'trigger' AND tbl_name = 'events'")
    .pluck()
    .all())
    database.exec(`DROP TRIGGER ${trigger}`);
  database.exec(sql);
  database.close();
  await stage.server.restart();
}

beforeAll(async () => {
  const { id, owner, session } = await stage.conversation('claude-code');
  await session.createDraft(DRAFT);
  const long = `${stage.model.prompt(shell(`touch ${SECRET}; exit 3`))} ${'.'.repeat(9000)}`;
  await answered(session, long, 'approve');
  const guest = await stage.join(id);
  await guest.session.takeOver();
  await session.request({ operation: 'interrupt' });
  await answered(guest.session, `${FORMULA} ${stage.model.prompt(shell('touch denied'))}`, 'deny');
  await guest.person.switchPolicy(id, 'auto-edit');
  await finishTurn(guest.session, stage.model.prompt(shell('touch by-rule'), say('All done.')));
  await guest.session.forceStop();
  await guest.session.until(({ binding }) => binding.state === 'stopped');
  await stage.admin.revokeGrant(id, guest.grant.id);
  scene = { id, stream: `conversation-${id}`, owner, guest: guest.person, long };
});

describe('the audit log', () => {
  it('says who prompted, approved, took over, granted, stopped and was refused, and how each ended', async () => {
    const { stream, owner, guest, long } = scene;
    const call = (command) => expect.stringContaining(`"command":"${command}"`);
    const all = await entries({ stream });
    expect(all).toMatchObject([
      { action: 'conversation', actor: owner.id, workspace: 'main' },
      { action: 'grant-issued', actor: owner.id },
      { action: 'takeover', actor: owner.id, detail: 'from nobody' },
      { action: 'prompt', actor: owner.id, detail: long, outcome: 'finished' },
      {
        action: 'approved',
        actor: owner.id,
        detail: call(`touch ${SECRET}; exit 3`),
        rule: null,
        outcome: 'failed',
        promptedBy: owner.id,
        prompt: `${long.slice(0, 500)}…`,
      },
      { action: 'grant-issued', actor: 'admin', detail: expect.stringContaining(guest.id) },
      { action: 'takeover', actor: guest.id, detail: `from ${owner.id}` },
      {
        action: 'refusal',
        actor: owner.id,
        detail: 'interrupt',
        outcome: expect.stringMatching(/not-controller|stale-generation/),
      },
      { action: 'prompt', actor: guest.id },
      { action: 'denied', actor: guest.id, detail: call('touch denied'), outcome: 'not-started' },
      { action: 'policy-switched', actor: guest.id, detail: 'to auto-edit' },
      { action: 'prompt', actor: guest.id },
      {
        action: 'approved',
        actor: 'decklog:policy',
        rule: 'allow: touch by-rule',
        outcome: 'completed',
        promptedBy: guest.id,
      },
      { action: 'stop', actor: guest.id, detail: 'force-stop (requested)', outcome: 'stopped' },
      { action: 'grant-ended', actor: 'admin', detail: `of ${guest.id}`, outcome: 'revoked' },
    ]);
    expect(JSON.stringify(await entries())).not.toContain(DRAFT);
  });

  it('filters, pages, and logs its own reading once', async () => {
    const all = await entries();
    const { at } = all.find(({ action }) => action === 'denied');
    expect(await entries({ since: at, until: at })).toEqual(all.filter((entry) => entry.at === at));
    expect(await entries({ actor: scene.guest.id })).toEqual(
      all.filter(({ actor }) => actor === scene.guest.id),
    );
    expect(await entries({ workspace: 'main' })).toEqual(await entries({ stream: scene.id.slice(0, 8) }));
    expect(await entries({ action: 'read' })).toMatchObject([{ actor: 'admin', detail: 'the audit log' }]);
    const { title } = await scene.owner.getConversation(scene.id);
    expect(new Set((await entries({ stream: scene.id })).map((entry) => entry.title))).toEqual(
      new Set([title]),
    );
    expect(await entries({ action: 'read' })).toMatchObject([{ title: null }]);
    const first = await stage.admin.audit.listEntries({ limit: 3 });
    const rest = await stage.admin.audit.listEntries({ cursor: first.nextCursor });
    expect([...first.items, ...rest.items].reverse()).toEqual(all);
    await expect(entries({ since: '2026-02-30T00:00:00Z' })).rejects.toThrow('since must be a time');
  });

  it('prints a table, JSON, and CSV in which no cell is a formula', async () => {
    const filter = ['log', '--workspace', 'main', '--since', '1h'];
    const [table, json, csv] = await Promise.all([
      audit(...filter),
      audit(...filter, '--json'),
      audit(...filter, '--csv'),
    ]);
    expect(table.stdout).toMatch(
      /decklog:policy +approved +completed +main .*touch by-rule.*rule: allow: touch by-rule/,
    );
    expect(JSON.parse(json.stdout).reverse()).toEqual(await entries({ workspace: 'main' }));
    expect(csv.stdout).toMatch(/^\ufeffat,actor,action,workspace,detail,/);
    expect(csv.stdout.split('\r\n')).toHaveLength(JSON.parse(json.stdout).length + 2);
    expect(csv.stdout).toContain(`"'=HYPERLINK(""x"")`);
    expect(csv.stdout).not.toMatch(/,"?=/);
  });

  it('is for admins, as are replay and export', async () => {
    const { audit: api } = scene.owner;
    const calls = [
      api.listEntries(),
      api.entriesAsCsv().next(),
      api.replay(scene.id),
      api.exportStream(scene.id).next(),
    ];
    await Promise.all(calls.map((call) => expect(call).rejects.toMatchObject({ code: 'forbidden' })));
  });
});

it('replays the state at a revision or a time, without drafts', async () => {
  const { id, stream, owner, guest } = scene;
  const [denied] = await entries({ action: 'denied' });
  const asking = await stage.admin.audit.replay(id, denied.revision - 2);
  expect(asking.summary).toMatchObject({
    Agent: 'active',
    Controller: guest.id,
    'Awaiting approval': denied.detail,
  });
  expect(asking.state.records).toContainEqual(
    expect.objectContaining({ kind: 'approval', state: 'pending' }),
  );
  expect(JSON.stringify(asking)).not.toContain(DRAFT);
  expect(JSON.stringify(asking)).not.toContain('All done.');
  expect((await stage.admin.audit.replay(stream, 0)).summary).toMatchObject({
    Agent: 'reserved',
    Controller: 'nobody',
  });

  const [approved] = await entries({ action: 'approved' });
  const [then, end] = await Promise.all([
    audit('replay', id, '--at', approved.at, '--json'),
    audit('replay', id),
  ]);
  expect(JSON.parse(then.stdout)).toMatchObject({ at: approved.at, summary: { Controller: owner.id } });
  expect(end.stdout).toMatch(/Agent +stopped[^]*All done\./);
  await expect(stage.admin.audit.replay(id, 99_999)).rejects.toThrow(
    `ends at revision ${asking.lastRevision}`,
  );
  await expect(stage.admin.audit.replay(id, '2020-01-01T00:00:00Z')).rejects.toThrow('begins later');
  expect(JSON.stringify(await stage.admin.audit.replay('actor-admin'))).not.toMatch(/[0-9a-f]{64}/);
});

it('exports a stream that verifies with no server, also with a secret withheld from it', async () => {
  const { id, stream } = scene;
  const { publicKey } = await scene.owner.audit.getKey();
  const plain = await Readable.from(stage.admin.audit.exportStream(id)).toArray();
  expect(brokenRule(plain.map((line) => JSON.stringify(line)).join('\n'), publicKey)).toBeNull();

  await stage.admin.audit.withhold(SECRET);
  const { stdout } = await audit('export', stream);
  const [approved] = await entries({ action: 'approved' });
  const csv = await Readable.from(stage.admin.audit.entriesAsCsv()).toArray();
  const replay = await stage.admin.audit.replay(id, approved.revision - 2);
  for (const reading of [stdout, approved, csv, replay].map((value) => JSON.stringify(value))) {
    expect(reading).toContain('touch [withheld]');
    expect(reading).not.toContain(SECRET);
  }
  expect(brokenRule(stdout, publicKey)).toBeNull();

  scene.exportFile = saved('run.ndjson', stdout);
  const offline = (args, stdin) => decklog({ HOME: stage.server.home }, ['audit', 'verify', ...args], stdin);
  const [sound, dropped, foreign] = await Promise.all([
    offline([scene.exportFile, '--key', saved('key.txt', `\ufeff${publicKey}\r\n`)]),
    offline(['-'], stdout.split('\n').toSpliced(7, 1).join('\n')),
    offline([scene.exportFile, '--key', '0'.repeat(64)]),
  ]);
  expect(sound).toMatchObject({ code: 0, stdout: expect.stringContaining(`Verified ${stream}`), stderr: '' });
  expect(dropped).toMatchObject({ code: 1, stdout: 'Failed at line 8. Revision 7 was dropped.\n' });
  expect(foreign).toMatchObject({ code: 1, stdout: expect.stringContaining('signed by another key') });

  const keyFile = join(stage.server.data, 'audit-key.pem');
  expect(statSync(keyFile).mode & 0o777).toBe(0o600);
  expect(readFileSync(keyFile, 'utf8')).toContain('BEGIN PRIVATE KEY');
});

describe('verifying the live log', () => {
  it('passes it, with a saved checkpoint, while work goes on', async () => {
    const work = stage.admin.report({ capability: 'busy.work', title: 'Busy' });
    const timer = setInterval(() => void work.step('step', 'A step', () => work.log('a line')), 20);
    const { code, stdout } = await audit('verify', '--json', '--checkpoint', scene.exportFile);
    clearInterval(timer);
    await work.complete();
    expect([JSON.parse(stdout), code]).toMatchObject([{ ok: true, checkpoints: 1 }, 0]);
  });

  it('finds an entry that was changed in the read models', async () => {
    await tamper('read-models.db', "UPDATE audit_entries SET actor = 'another' WHERE action = 'denied'");
    const { code, stdout } = await audit('verify', '--json');
    expect([JSON.parse(stdout), code]).toMatchObject([
      { code: 'read_models_differ', faults: [expect.stringContaining('audit_entries')] },
      1,
    ]);
  });

  it('finds, by the checkpoint, a stream whose end was deleted', async () => {
    const [{ revision }] = await entries({ action: 'grant-ended' });
    await tamper('log.db', `DELETE FROM events WHERE stream = '${scene.stream}' AND revision >= ${revision}`);
    const { code, stdout } = await audit('verify', '--checkpoint', scene.exportFile);
    expect([stdout, code]).toEqual([
      expect.stringMatching(`${scene.stream}: revision \\d+ .*(cut off|rewritten)`),
      1,
    ]);
  });
});
