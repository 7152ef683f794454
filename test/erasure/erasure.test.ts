import { existsSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { finishTurn, textFile } from '../e2e/scenes.js';
import { say, shell } from '../support/scripted-model.js';
import { Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { payload } from '../tasks/task-stage.js';
import { decklog, environmentOf } from '../terminal/command-line.js';
import { Repository, worktreeOf } from '../worktrees/repository.js';
import { erased, filesWith, newCanary, reported, verified } from './canary.js';

const options = {
  flags: ['--allow-erasure'],
  config: JSON.stringify({
    seats: { 'claude-code': { policy: { mode: 'ask', allow: ['tee *', 'git *', 'echo *'] } } },
  }),
};
const stage = new Stage(options);
const erase = (...args: string[]) => decklog(environmentOf(stage, stage.admin), ['erase', ...args]);
const found = (canary: string) => {
  const { data, workspace, home } = stage.server;
  return filesWith(canary, data, `${data}-worktrees`, workspace, home);
};
let repository: Repository;
beforeAll(() => void (repository = new Repository(stage.server.workspace, { 'README.md': 'Hello' })));

it('erases a conversation that is running and watched, and keeps the totals and the proof', async () => {
  const { admin, model, server } = stage;
  const [canary, bystander] = [newCanary(), newCanary()];
  const kept = await reported(admin, bystander);
  const { conversation: id } = await admin.createConversation({
    seat: 'claude-code',
    workspace: 'main',
    isolation: 'worktree',
    title: `About ${canary}`,
  });
  const session = await admin.attach(id);
  await session.takeOver();
  const attachments = [await session.upload(textFile('notes.txt', `Attached ${canary}`))];
  const work = [shell(`echo ${canary} | tee one two`), shell('git add one'), shell('git commit -qm One')];
  await finishTurn(session, `${model.prompt(...work, say(`Did ${canary}`))} ${`${canary} `.repeat(400)}`, {
    attachments,
  });
  await session.send(model.prompt(shell(`touch ${canary}`)));
  await admin.alwaysAllow(await until(() => session.state.approvals[0]), 'workspace');
  await until(() => session.state.approvals.length === 0);
  await session.send(model.prompt(shell(`mkdir ${canary}`)));
  await admin.alwaysAllow(await until(() => session.state.approvals[0]), 'conversation');
  await session.send(model.prompt(shell(`rm ${canary}`)));
  await until(() => session.state.approvals[0]?.intentDisplay.text.includes('rm '));
  await until(async () => (await admin.search(canary)).items.length > 0);
  const usage = await admin.getUsageReport();
  let checkpoint;
  for await (const line of admin.audit.exportStream(`conversation-${id}`)) checkpoint = line['checkpoint'];
  expect(found(canary).sort().join()).toMatch(
    /sessions.*log\.db.*read-models.*search\.db|log\.db.*search\.db.*sessions/,
  );

  const rule = (await admin.listAllowRules()).find(({ conversation }) => conversation === null);
  await admin.revokeAllowRule(rule.id);
  const unasked = await erase(id.slice(0, 8));
  expect(unasked.stderr).toMatch(
    /ended at once[^]*unlanded work \(uncommitted files: \d, commits: 1\)[^]*always-allow rule[^]*Pass --yes/,
  );
  await expect(admin.audit.erase(id, `About ${canary}`)).rejects.toThrow(/repeats the title/);
  expect(await admin.audit.listErasures()).toEqual([]);

  const { code, stdout, stderr } = await erase(id.slice(0, 8), '--yes', '--reason', 'A legal demand');
  expect({ code, stderr }).toMatchObject({ code: 0, stderr: expect.stringContaining('Backups and exports') });
  expect(stdout).toContain(`had ${checkpoint.revision + 1} events, and the last hash ${checkpoint.hash}`);
  expect((await admin.audit.getErasure(id)).certificate).toMatchObject({
    blobs: 2,
    costUsd: expect.closeTo(usage.total.costUsd),
  });
  await until(() => session.state.status === 'revoked');

  // The one copy is the workspace's rule, which the plan named.
  const log = new Database(join(server.data, 'store/log.db'), { readonly: true });
  expect(log.prepare('SELECT stream FROM events WHERE instr(data, ?)').pluck().all(canary)).toEqual([
    'allow-workspace.main',
  ]);
  log.close();
  expect(found(canary).filter((file) => !/(log|read-models)\.db/.test(file))).toEqual([]);
  expect(server.stderr).not.toContain(canary);
  expect(existsSync(worktreeOf(server.data, id))).toBe(false);
  expect(repository.git('for-each-ref')).not.toContain('decklog');
  expect((await admin.listHosts())[0].agents).toBe(0);
  expect((await admin.listAttention()).items.map(({ id }) => id)).toEqual([`execution-${kept}`]);
  expect((await admin.search(bystander)).items).not.toEqual([]);
  await expect(admin.getConversation(id)).rejects.toMatchObject({
    code: 'not_found',
    message: expect.stringContaining('was erased'),
  });

  const { total, people, days } = await admin.getUsageReport();
  expect(total.costUsd).toBeGreaterThan(0);
  expect({ total, people, days }).toEqual({ total: usage.total, people: usage.people, days: usage.days });
  expect((await admin.audit.listEntries({ action: 'erasure' })).items).toMatchObject([
    { actor: 'admin', detail: `the conversation ${id}: A legal demand`, outcome: 'erased' },
  ]);
  const { stream, revision, hash } = checkpoint;
  expect(await verified(admin, [{ stream, revision, hash }])).toMatchObject({
    erasures: [{ id, state: 'erased' }],
  });
  expect(await verified(admin, [{ stream, revision, hash: '0'.repeat(64) }])).toMatchObject({
    error: 'checkpoint_missed',
  });
});

it("erases a task with its attempts, and leaves no byte of it in the server's folders", async () => {
  const { admin, model } = stage;
  const canary = newCanary();
  const prompt = `${model.prompt(shell(`echo ${canary} | tee made`), say(payload({ summary: canary })))} ${canary}`;
  const submission = { title: canary, prompt, seat: 'claude-code', workspace: 'main', checks: ['cat made'] };
  const { id } = await admin.submitTask(submission, { idempotencyKey: 'once' });
  expect(await until(async () => (await admin.getTask(id)).result)).toMatchObject({ summary: canary });
  const [{ conversation, execution }] = (await admin.getTask(id)).attempts;
  await until(async () => (await admin.getExecution(execution)).state === 'succeeded');
  await until(async () => (await admin.search(canary)).items.length > 0);
  const { total, people } = await admin.getUsageReport();
  const spentToday = await admin.request('GET caps');
  for (const part of [conversation, execution])
    await expect(admin.audit.erase(part)).rejects.toThrow(`a part of the task ${id}`);

  await admin.audit.erase(id);
  // Before the read models are built again.
  expect((await admin.search(canary)).items).toEqual([]);
  const lists = [
    admin.listTasks(),
    admin.listExecutions(),
    admin.listConversations(),
    admin.audit.listEntries(),
  ];
  expect(JSON.stringify(await Promise.all(lists))).not.toContain(canary);
  const { certificate } = await erased(admin, id);

  expect(certificate.streams.map(({ stream }) => stream).sort()).toEqual([
    `conversation-${conversation}`,
    `execution-${execution}`,
    `task-${id}`,
  ]);
  expect(found(canary)).toEqual([]);
  expect(stage.server.stderr).not.toContain(canary);
  expect(await admin.getUsageReport()).toMatchObject({ total, people });
  expect(await admin.request('GET caps')).toEqual(spentToday);
  await expect(admin.submitTask(submission, { idempotencyKey: 'once' })).rejects.toThrow('was erased');
  await expect(admin.report({ id: execution, capability: 'late', title: canary }).complete()).rejects.toThrow(
    'was erased',
  );
  expect(found(canary)).toEqual([]);
});

it('knows after a restart that an execution has ended', async () => {
  const { admin, server } = stage;
  const reporter = admin.report({ capability: 'deploy', title: 'Ends in a later report' });
  await until(() => admin.getExecution(reporter.id).catch(() => undefined));
  await reporter.complete();
  await server.restart();
  expect(await admin.audit.planErasure(reporter.id)).toMatchObject({ running: false });
});

it('puts the guard of the embedded log back, and erases nothing without the flag', async () => {
  const { admin, server } = stage;
  const id = await reported(admin, newCanary());
  options.flags.length = 0;
  await server.restart();
  const { code, stderr } = await erase(id, '--yes');
  expect({ code, stderr }).toEqual({
    code: 1,
    stderr: expect.stringContaining('decklog serve --allow-erasure'),
  });
  const log = new Database(join(server.data, 'store/log.db'));
  expect(() => log.exec('DELETE FROM events')).toThrow('append-only');

  log
    .exec(`DROP TRIGGER events_are_never_deleted; DELETE FROM events WHERE stream = 'execution-${id}'`)
    .close();
  expect(await verified(admin)).toMatchObject({ error: 'read_models_differ' });
});
