import { closeSync, existsSync, openSync, writeFileSync, writeSync } from 'node:fs';
import Database from 'better-sqlite3';
import { lastValueFrom } from 'rxjs';
import { completed, line, reporting, started } from '../executions/reports.js';
import { hold, say } from '../support/scripted-model.js';
import { said } from '../support/stage.js';
import { until } from '../support/until.js';
import { FaultyServer } from './faulty-server.js';

const faulty = new FaultyServer('sqlite');
const REBUILDING = 'The read models are damaged, and are being rebuilt';
let task: string;

beforeAll(async () => {
  ({ id: task } = await faulty.admin.submitTask({ title: 'Kept', prompt: 'Feed the walrus.' }));
  const run = reporting({ url: faulty.server.url, token: faulty.server.adminToken });
  await run.send(2, [started, line('a narwhal'), completed()]);
});

/** Overwrites the first page of a table and of its indexes. A server that runs is made to drop its cached pages. */
function corrupt(name: string, table: string): void {
  const database = new Database(faulty.file(name));
  const pages = database
    .prepare<[string], number>('SELECT rootpage FROM sqlite_schema WHERE tbl_name = ?')
    .pluck()
    .all(table);
  expect(pages).not.toEqual([]);
  expect(database.pragma('wal_checkpoint(TRUNCATE)')).toMatchObject([{ busy: 0 }]);
  const file = openSync(faulty.file(name), 'r+');
  for (const page of pages) writeSync(file, Buffer.alloc(4096, 0xab), 0, 4096, (page - 1) * 4096);
  database.pragma(`user_version = ${database.pragma('user_version', { simple: true })}`);
  database.close();
  closeSync(file);
}

const onceRepaired = <Answer>(ask: () => Promise<Answer>) =>
  until(() => ask().catch(({ code }) => expect(code).toBe('unavailable')));

it.each([
  ['a file of garbage', () => writeFileSync(faulty.file('read-models.db'), 'Not a database. '.repeat(500))],
  ['a corrupt page', () => corrupt('read-models.db', 'tasks')],
])('a start rebuilds %s', async (_damage, damage) => {
  await faulty.server.stop();
  damage();
  await faulty.server.restart();
  expect((await faulty.admin.listTasks()).items).toMatchObject([{ id: task }]);
  expect(faulty.server.stderr).toContain(REBUILDING);
});

it('a running server rebuilds a corrupt page, while an agent and its observer carry on', async () => {
  const { admin, model, server } = faulty;
  const { conversation } = await admin.createConversation({ seat: 'claude-code', workspace: 'main' });
  const session = await admin.attach(conversation);
  await session.takeOver();
  const pause = hold();
  const sent = await session.send(model.prompt(say('Half', pause, ' and the rest')));
  await until(() => said(session, 'assistant').includes('Half'));

  corrupt('read-models.db', 'tasks');
  await expect(admin.listTasks()).rejects.toThrow('The read models are damaged, and will be rebuilt');
  pause.release();

  expect((await onceRepaired(() => admin.listTasks())).items).toMatchObject([{ id: task }]);
  expect((await sent.ended).state).toBe('finished');
  expect(said(session, 'assistant')).toEqual(['Half and the rest']);
  expect(server.stderr).toContain('The read models were rebuilt');
  expect(existsSync(faulty.file('read-models.db-damaged'))).toBe(false);
});

it('damage that the projections meet is rebuilt too, and stops no stream', async () => {
  const { admin } = faulty;
  corrupt('read-models.db', 'tasks');
  const submit = () => admin.submitTask({ title: 'Later', prompt: 'Do it.' }, { idempotencyKey: 'later' });
  await expect(submit()).rejects.toThrow('damaged');
  const { id } = await onceRepaired(submit);
  expect((await admin.listTasks()).items).toMatchObject([{ id }, { id: task }]);
});

it.each([
  ['the search index', 'search.db', 'passages'],
  ['a table that only search reads', 'read-models.db', 'task_texts'],
])('a search that meets a corrupt page in %s has it rebuilt', async (_place, file, table) => {
  const { items } = await onceRepaired(() => faulty.admin.search('walrus'));
  expect(items).toMatchObject([{ id: task }]);
  corrupt(file, table);
  await until(() =>
    faulty.admin.search('walrus').then(
      () => false,
      ({ code }) => code === 'unavailable',
    ),
  );
  expect((await onceRepaired(() => faulty.admin.search('walrus'))).items).toEqual(items);
});

it('leaves read models that are what the log gives, though the storage totals lag after a restart', async () => {
  await faulty.admin.submitTask({ title: 'Long', prompt: 'é'.repeat(100_000) });
  await faulty.admin.submitTask({ title: 'Longer', prompt: 'é'.repeat(100_000) });
  const { id } = await faulty.admin.startExecution('audit.verify');
  await lastValueFrom(faulty.admin.followExecution(id));
  expect(await faulty.admin.getExecution(id)).toMatchObject({ state: 'succeeded' });
});
