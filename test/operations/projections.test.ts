import { join } from 'node:path';
import Database from 'better-sqlite3';
import { DEFAULT_ANSWER } from '../support/scripted-model.js';
import { said, Stage } from '../support/stage.js';
import { until } from '../support/until.js';

const stage = new Stage();

function inReadModels(sql: string) {
  const database = new Database(join(stage.server.data, 'store', 'read-models.db'));
  try {
    database.exec(sql);
  } finally {
    database.close();
  }
}
const get = (path: string) =>
  fetch(stage.server.url + path, { headers: { authorization: `Bearer ${stage.server.adminToken}` } });
const readiness = async () => (await get('/readyz')).json();
const tokensUsed = async () => (await stage.admin.getUsageReport()).total.inputTokens;
const caughtUp = () => until(async () => Object.keys((await readiness()).error).length === 0);

it('an agent finishes its turn while the usage projection throws, which alone stops, and says so', async () => {
  const { id, owner, session } = await stage.conversation('claude-code');
  inReadModels("CREATE TRIGGER bug BEFORE INSERT ON usage BEGIN SELECT RAISE(ABORT, 'a bug'); END");
  for (const prompt of ['One', 'Two'])
    expect(await (await session.send(prompt)).ended).toMatchObject({ state: 'finished' });
  expect(said(session, 'assistant')).toEqual([DEFAULT_ANSWER, DEFAULT_ANSWER]);
  expect((await owner.getPage(id)).entries).toHaveLength(4);

  await expect(owner.getUsageReport()).rejects.toMatchObject({
    code: 'unavailable',
    message: 'The usage projection has stopped on an error.',
  });
  expect((await get('/readyz')).status).toBe(200);
  expect((await readiness()).error).toEqual({ usage: { status: 'down', projection: 'stopped' } });
  const metrics = await (await get('/metrics')).text();
  expect(metrics).toContain('decklog_projection_state{projection="usage",state="stopped"} 1');
  expect(metrics).toContain('decklog_projection_state{projection="audit",state="caught-up"} 1');
  expect(stage.server.stderr).toContain('a bug');
});

it('once the bug is gone, a restart counts what the projection missed', async () => {
  await stage.server.stop();
  inReadModels('DROP TRIGGER bug');
  await stage.server.restart();
  await caughtUp();
  expect(await tokensUsed()).toBe(2000);
});

it.each(['usage', 'chat-feed', 'conversations'])(
  'another version of %s rebuilds it, and no other',
  async (name) => {
    await stage.server.stop();
    inReadModels(
      `UPDATE projections SET version = 0 WHERE name = '${name}'; UPDATE audit_entries SET rule = 'kept'`,
    );
    await stage.server.restart();
    await caughtUp();
    const rebuilt = stage.server.stderr.match(
      /(?<="projection":")[\w-]+(?=","msg":"A projection is being rebuilt)/g,
    );
    expect(rebuilt).toEqual([name]);
    expect(await tokensUsed()).toBe(2000);
    expect((await stage.admin.audit.listEntries({ action: 'prompt' })).items).toMatchObject([
      { rule: 'kept' },
      { rule: 'kept' },
    ]);
    expect((await stage.admin.search('Two')).indexing).toBeDefined();
  },
);

it('search refuses while a projection that it reads is stopped, and then finds what that missed, in order', async () => {
  const found = async () => (await stage.admin.search('narwhal')).items.map(({ source }) => source);
  expect(await found()).toEqual([]);
  inReadModels("CREATE TRIGGER bug BEFORE INSERT ON task_texts BEGIN SELECT RAISE(ABORT, 'a bug'); END");
  await stage.admin.submitTask({ title: 'A narwhal', prompt: 'First.', kind: 'api' });
  await stage.admin.report({ capability: 'build', title: 'A later narwhal' }).complete(null);
  await expect(found()).rejects.toThrow('The task-texts projection has stopped');

  await stage.server.stop();
  inReadModels('DROP TRIGGER bug');
  await stage.server.restart();
  await caughtUp();
  expect(await found()).toEqual(['execution', 'task']);
});

it('a conversation and its list go on without a status while that projection throws', async () => {
  const { id, owner, session } = await stage.conversation('claude-code');
  inReadModels(
    "CREATE TRIGGER bug BEFORE INSERT ON conversation_statuses BEGIN SELECT RAISE(ABORT, 'a bug'); END",
  );
  expect(await (await session.send('One')).ended).toMatchObject({ state: 'finished' });
  await session.until(({ status, conversationStatus }) => status === 'live' && conversationStatus === null);
  expect(await owner.listConversations()).toMatchObject({ items: [{ conversation: id }] });
  await expect(owner.getStatus(id)).rejects.toMatchObject({ code: 'unavailable' });
});
