import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { UsageReport } from '../../libs/contracts/usage-report.js';
import { requireValid } from '../../libs/contracts/validation.js';
import { Browsers, describeInChromium } from '../cockpit/visitor.js';
import { PHONE } from '../cockpit/chromium.js';
import { canRunPi } from '../support/harnesses.js';
import { say } from '../support/scripted-model.js';
import { FAR_FUTURE, type Person } from '../support/stage.js';
import { payload, resultFor, TaskStage } from '../tasks/task-stage.js';

const stage = new TaskStage();
let owner: Person, guest: Person, conversation: string, apiTask: string;

/** Each call of the scripted model takes 1,000 tokens in and gives 100 out. */
const calls = (count: number) => ({ inputTokens: 1000 * count, outputTokens: 100 * count });

// The owner sends two prompts and the guest one. The owner also submits a task of each kind.
beforeAll(async () => {
  const first = await stage.conversation('claude-code');
  ({ owner, id: conversation } = first);
  await owner.updateConversation(conversation, { title: 'Shared work' });
  for (const text of ['One', 'Two']) await (await first.session.send(text)).ended;
  const second = await stage.join(conversation);
  guest = second.person;
  await second.session.takeOver();
  await (
    await second.session.send('Three')
  ).ended;

  const seat = canRunPi() ? 'pi' : 'claude-code';
  const prompt = stage.model.prompt(say(payload()));
  await stage.ended((await stage.submit({ title: 'Unattended', prompt, seat }, owner)).id);

  const { api } = await stage.service();
  const claim = await stage.claimed(api, { kind: 'api', title: 'Summarise' }, owner);
  const result = resultFor(claim, { status: 'incomplete', usage: { input_tokens: 70, output_tokens: 7 } });
  // A worker may repeat its result, which must count once.
  for (const repeat of [result, result]) await api.sendResult(repeat);
  apiTask = claim.task;
});

it('adds up by day, person, model, conversation and task', async () => {
  const report = await owner.getUsageReport();
  requireValid(UsageReport, report, 'report');
  expect(report).toMatchObject({
    total: { inputTokens: 4070, outputTokens: 407, unpricedTokens: 77 },
    people: [
      { person: owner.id, inputTokens: 3070 },
      { person: guest.id, ...calls(1) },
    ],
    conversations: [
      { conversation, title: 'Shared work', ...calls(3) },
      { title: 'Unattended', ...calls(1) },
    ],
    tasks: [{ task: apiTask, title: 'Summarise', inputTokens: 70, costUsd: 0 }],
  });
  expect(report.models.at(-1)).toMatchObject({ model: 'model', outputTokens: 7 });
  expect(report.total.costUsd).toBeGreaterThan(0);
  expect(report.conversations[0].costUsd).toBeCloseTo((await owner.getUsage(conversation)).costUsd, 9);
  expect(report.days).toHaveLength(30);
  expect(report.days.reduce((sum, day) => sum + day.inputTokens, 0)).toBe(4070);
  expect(await owner.getUsageReport({ top: 1 })).toEqual({
    ...report,
    conversations: report.conversations.slice(0, 1),
  });
  expect((await owner.getUsageReport({ to: report.from })).people).toEqual([]);
});

it('puts a call on the day that it was in the time zone', async () => {
  const [{ endedAt }] = (await owner.getTask(apiTask)).attempts;
  // These two are never on the same day.
  for (const timeZone of ['Pacific/Kiritimati', 'Pacific/Pago_Pago']) {
    const day = new Date(endedAt).toLocaleDateString('sv', { timeZone });
    const { days } = await owner.getUsageReport({ timeZone });
    expect(days.filter(({ unpricedTokens }) => unpricedTokens > 0)).toMatchObject([{ day }]);
  }
});

it('counts only what the caller may see', async () => {
  expect(await guest.getUsageReport()).toMatchObject({
    total: calls(3),
    conversations: [{ conversation }],
    tasks: [],
  });
  expect(await (await stage.person()).getUsageReport()).toMatchObject({
    total: { inputTokens: 70 },
    conversations: [],
  });

  const viewer = await stage.person('guest');
  const grant = (...capabilities) =>
    owner.createGrant(conversation, { actor: viewer.id, capabilities, expiresAt: FAR_FUTURE });
  const seen = async () => {
    const [{ total, people }, { remembered, count }] = [
      await viewer.getUsageReport(),
      await viewer.listExecutions(),
    ];
    return [total.inputTokens, people.length, remembered, count];
  };
  await grant('draft');
  expect(await seen()).toEqual([0, 0, 0, 0]);
  const { id } = await grant('observe');
  expect(await seen()).toEqual([3000, 2, 1, 1]);
  await owner.revokeGrant(conversation, id);
  expect(await seen()).toEqual([0, 0, 0, 0]);
});

it('gives an admin all spend, without the titles that they may not read', async () => {
  const [all, own] = [await stage.admin.getUsageReport(), await owner.getUsageReport()];
  expect([all.total, all.people]).toEqual([own.total, own.people]);
  expect(own.conversations[0].readable).toBe(true);
  expect(all.conversations[0]).toEqual({ ...own.conversations[0], title: '', readable: false });
  const { stdout } = await stage.decklog(['usage', '--by', 'conversation']).ended;
  expect(stdout).toContain('(not shared with you)');
});

it.each([
  ['', 'UTC'],
  ['JST-9', 'Etc/GMT-9'],
  [':Asia/Tokyo', 'Asia/Tokyo'],
])('takes TZ=%s for %s', async (TZ, timeZone) => {
  expect(JSON.parse((await stage.decklog(['usage', '--json'], { TZ }).ended).stdout)).toMatchObject({
    timeZone,
  });
});

it('is printed by the command', async () => {
  const run = (...flags: string[]) =>
    stage.decklog(['usage', ...flags], { DECKLOG_TOKEN: owner.token }).ended;
  const [byPerson, json, wrong] = await Promise.all([
    run('--by', 'person'),
    run('--json', '--time-zone', 'Asia/Tokyo'),
    run('--from', '2026-02-30'),
  ]);
  expect(byPerson.stdout).toMatch(new RegExp(`^${guest.id} +1,000 +100 +0 +\\$0\\.\\d\\d +█{6}$`, 'm'));
  expect(byPerson.stdout).toMatch(/4,477 tokens and about \$0\.\d\d .* 77 of the tokens have no price/);
  expect(JSON.parse(json.stdout)).toMatchObject({ timeZone: 'Asia/Tokyo', total: { inputTokens: 4070 } });
  expect(wrong).toMatchObject({ code: 2, stderr: expect.stringContaining('from must be a date') });
});

describeInChromium('in the cockpit', () => {
  const browsers = new Browsers();

  it('is charted, and leads to the conversation', async () => {
    const visitor = await browsers.signIn(owner, '/usage', PHONE);
    const { page } = visitor;
    await visitor.sees('4.1K', visitor.labelled('Totals'));
    await visitor.sees(guest.id, visitor.labelled('People'));
    await visitor.sees('No price', visitor.labelled('API tasks'));
    await visitor.labelled('Period').selectOption('7 days');
    await visitor.labelled('Measure').selectOption('Tokens');
    const days = page.getByRole('figure', { name: 'Tokens by day' }).getByRole('img');
    await days.nth(7).waitFor({ state: 'detached' });
    expect(await days.count()).toBe(7);
    expect((await days.locator('div').last().boundingBox()).height).toBeGreaterThan(0);
    await visitor.inspect('usage');
    await visitor
      .labelled('Conversations')
      .getByRole('link', { name: /^Shared work 3.3K/ })
      .click();
    await visitor.sees('Three', visitor.labelled('Messages'));
  });
});

describe('after a rebuild', () => {
  it('is the same', async () => {
    const { to } = await owner.getUsageReport();
    const before = await owner.getUsageReport({ to });
    await stage.server.stop();
    rmSync(join(stage.server.data, 'store/read-models.db'));
    await stage.server.restart();
    expect(await owner.getUsageReport({ to })).toEqual(before);
  });
});
