import Database from 'better-sqlite3';
import { join } from 'node:path';
import { describeEachHarness } from '../support/harnesses.js';
import { say, shell } from '../support/scripted-model.js';
import { Stage, type Person } from '../support/stage.js';
import { until } from '../support/until.js';
import { decklog, environmentOf } from '../terminal/command-line.js';

const stage = new Stage({
  config: `seats:
  pi: { policy: { mode: auto } }
  claude-code: { policy: { mode: auto } }
  thrifty: { harness: claude-code, budget: 2.5 }`,
});
const looping = () => stage.model.prompt(...Array.from({ length: 12 }, () => shell('true')), say('Over.'));
const callsFor = (prompt: string) => stage.model.requestsFor(prompt).length;
const setCaps = (body) => stage.admin.request('PATCH caps', { body });
const inbox = async (person: Person) => (await person.listAttention()).items;

/** With one call made, whose cost is the same each time. */
async function started(seat: string) {
  const started = await stage.conversation(seat);
  await (
    await started.session.send('Hello')
  ).ended;
  const { costUsd: perCall } = await until(async () => {
    const budget = await started.owner.getBudget(started.id);
    return budget.costUsd > 0 && budget;
  });
  return { ...started, perCall };
}

beforeAll(() => {
  const tables = new Database(join(stage.server.data, 'store', 'read-models.db'));
  tables.exec("CREATE TRIGGER bug BEFORE INSERT ON usage BEGIN SELECT RAISE(ABORT, 'a bug'); END").close();
});

describeEachHarness('a budget, with the usage projection dead', (harness) => {
  it('ends a looping turn at the call that crosses it, and lets it go on once raised', async () => {
    const { id, owner, session, perCall } = await started(harness);
    await expect(owner.getUsageReport()).rejects.toMatchObject({ code: 'unavailable' });
    await owner.setBudget(id, perCall * 3.5);
    const prompt = looping();
    expect(await (await session.send(prompt)).ended).toMatchObject({
      state: 'failed',
      reasonCode: 'budget-spent',
    });
    await session.until(({ binding }) => binding.admission === 'open');
    expect(callsFor(prompt)).toBe(3);
    expect(await owner.getStatus(id)).toMatchObject({
      state: 'failed',
      code: 'budget-spent',
      next: ['raise-budget'],
    });
    expect(await inbox(owner)).toMatchObject([{ kind: 'failed', reason: 'budget-spent' }]);

    const refused = await decklog(environmentOf(stage, owner), ['send', id, 'More']);
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('The budget is spent') });
    await expect(owner.compact(id)).rejects.toThrow('The budget is spent');
    const { person: operator } = await stage.join(id);
    await expect(operator.setBudget(id, 100)).rejects.toMatchObject({ code: 'forbidden' });

    const raised = await decklog(environmentOf(stage, owner), ['budget', id.slice(0, 8), '$100']);
    expect(raised).toMatchObject({
      stdout: expect.stringContaining('of $100.00'),
      stderr: expect.stringContaining('Go on'),
    });
    await session.until(({ conversationStatus }) => conversationStatus.code === 'budget-raised');
    await session.takeOver().catch(() => undefined);
    expect(await (await session.tryAgain()).ended).toMatchObject({ state: 'finished' });
  });

  it('lets a turn finish whose last call crosses it', async () => {
    const { id, owner, session, perCall } = await started(harness);
    await owner.setBudget(id, perCall * 1.5);
    expect(await (await session.send('Last')).ended).toMatchObject({ state: 'finished' });
    expect(session.state.stop).toBeNull();
  });
});

it("takes the seat's budget unless it names one, and refuses one that is no amount", async () => {
  const env = environmentOf(stage, stage.admin);
  const limitWith = async (...flags: string[]) =>
    (await stage.admin.getBudget((await decklog(env, ['new', '--seat', 'thrifty', ...flags])).stdout.trim()))
      .limitUsd;
  expect(await Promise.all([limitWith(), limitWith('--budget', '7')])).toEqual([2.5, 7]);
  expect(await decklog(env, ['new', '--budget', '0'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('above 0'),
  });
});

it("holds a person's daily cap across conversations and a restart, and the installation's for everyone", async () => {
  const { id, owner, session, perCall } = await started('claude-code');
  await setCaps({ eachPerson: perCall * 2.5 });
  const prompt = looping();
  expect((await (await session.send(prompt)).ended).reasonCode).toBe('person-cap-reached');
  expect(callsFor(prompt)).toBe(2);
  expect(await inbox(owner)).toMatchObject([{ subject: { id }, reason: 'person-cap-reached' }]);
  expect(await owner.request('GET caps')).toMatchObject({
    installation: null,
    people: [{ person: owner.id }],
  });

  await stage.server.restart();
  const { conversation } = await owner.createConversation({ seat: 'claude-code', workspace: 'main' });
  const other = await owner.attach(conversation);
  await other.takeOver();
  const ending = async () => (await (await other.send('Hello')).ended).reasonCode;
  expect(await ending()).toBe('person-cap-reached');
  await decklog(environmentOf(stage, stage.admin), ['caps', owner.id, '50']);
  expect(await ending()).toBeNull();
  await setCaps({ installation: perCall * 5 });
  expect(await ending()).toBe('installation-cap-reached');
  expect((await stage.admin.audit.listEntries({ action: 'budget' })).items[1].detail).toBe(
    `$50 a day for ${owner.id}`,
  );
});
