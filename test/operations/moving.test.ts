import {
  cpSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { lastValueFrom } from 'rxjs';
import { copyToEventStore } from '../../libs/event-log/copying.js';
import { EventStoreLog } from '../../libs/event-log/eventstore/event-store-log.js';
import { SqliteEventLog } from '../../libs/event-log/index.js';
import { finishTurn, loggedEvents } from '../e2e/scenes.js';
import { startEventStore, type TestEventStore } from '../support/eventstore.js';
import { say } from '../support/scripted-model.js';
import { Stage } from '../support/stage.js';
import { decklog, environmentOf } from '../terminal/command-line.js';

// One installation goes through every move in turn.
const stage = new Stage();
const scratch = mkdtempSync(join(tmpdir(), 'decklog-moving-'));
const [first, second] = [join(scratch, 'first'), join(scratch, 'second')];
let database: TestEventStore, spare: TestEventStore;
let id, owner, history, cursor, auditKey;

beforeAll(async () => {
  [database, spare] = await Promise.all([startEventStore(), startEventStore()]);
});
afterAll(async () => {
  await Promise.all([database.stop(), spare.stop()]);
  rmSync(scratch, { recursive: true });
});

function run(args: string[], log?: TestEventStore, data = stage.server.data) {
  const env = { PATH: process.env.PATH, HOME: scratch, DECKLOG_DATA: data, DECKLOG_EVENTSTORE_URL: log?.url };
  return decklog(env, args);
}

async function json(args: string[], log?: TestEventStore) {
  const { code, stdout, stderr } = await run([...args, '--json'], log);
  expect({ code, stderr }).toMatchObject({ code: 0 });
  return JSON.parse(stdout);
}

async function expectRefused(running: ReturnType<typeof run>, words: string) {
  const { code, stderr } = await running;
  expect(stderr).toContain(words);
  expect(code).toBeGreaterThan(0);
}

async function expectAllKept() {
  expect((await loggedEvents(stage, id)).slice(0, history.length)).toEqual(history);
  expect(readFileSync(join(stage.server.data, 'audit-key.pem'), 'utf8')).toBe(auditKey);
  const verification = await stage.admin.startExecution('audit.verify');
  await lastValueFrom(stage.admin.followExecution(verification.id));
  expect(await stage.admin.getExecution(verification.id)).toMatchObject({ state: 'succeeded' });
}

it('backs up a running server, and restores it with an agent that remembers', async () => {
  const started = await stage.conversation('pi');
  ({ id, owner } = started);
  await finishTurn(started.session, stage.model.prompt(say('The word is marmalade.')));
  history = await loggedEvents(stage, id);
  auditKey = readFileSync(join(stage.server.data, 'audit-key.pem'), 'utf8');
  expect(await json(['backup', first])).toMatchObject({ keys: ['audit-key.pem'], nativeSessions: 1 });
  expect(statSync(first).mode & 0o077).toBe(0);
  await started.session.close();

  await stage.server.stop();
  await expectRefused(run(['restore', first]), 'already has been used');
  rmSync(stage.server.data, { recursive: true });
  await json(['restore', first]);
  await stage.server.restart();

  await expectAllKept();
  const session = await owner.attach(id);
  // The backup cannot know what became of the agent that was running.
  await session.until(({ binding }) => binding?.state === 'uncertain');
  const attesting = ['stop', id, '--yes', '--attest', 'The old machine is gone.'];
  expect(await decklog(environmentOf(stage, owner), attesting)).toMatchObject({ code: 0 });
  await session.until(({ binding }) => binding?.state === 'stopped');
  const prompt = stage.model.prompt();
  await finishTurn(session, prompt);
  expect(JSON.stringify(stage.model.requestsFor(prompt)[0].body)).toContain('marmalade');
  await session.close();
});

it('overwrites no backup, and restores nothing from a damaged one', async () => {
  await expectRefused(run(['backup', first]), 'is not empty');
  const [damaged, target] = [join(scratch, 'damaged'), join(scratch, 'target')];
  cpSync(first, damaged, { recursive: true });
  writeFileSync(join(damaged, 'audit-key.pem'), 'changed');
  await expectRefused(run(['restore', damaged], undefined, target), 'audit-key.pem is missing or changed');
  expect(existsSync(target)).toBe(false);
});

it('refuses to start a data folder on a log that is not its own', async () => {
  await owner.createConversation({ seat: 'pi', workspace: 'main' });
  cursor = (await owner.listConversations({ limit: 1 })).nextCursor;
  await stage.server.stop();
  await expectRefused(run(['serve', '--port', '0'], database), 'was used with its embedded log');
  const log = join(stage.server.data, 'store/log.db');
  renameSync(log, `${log}.aside`);
  await expectRefused(run(['serve', '--port', '0']), 'is empty');
  renameSync(`${log}.aside`, log);
});

it('migrates in two goes, with chains and cursors intact', async () => {
  const source = new SqliteEventLog(join(stage.server.data, 'store/log.db'));
  const target = await EventStoreLog.connect(database.url);
  const cutOff = (copied: number) => {
    if (copied > 6) throw new Error('cut off');
  };
  await expect(copyToEventStore(source, target, cutOff)).rejects.toThrow('cut off');
  await Promise.all([source.close(), target.close()]);
  await expectRefused(
    run(['serve', '--port', '0'], database, join(scratch, 'other')),
    'only a part of a log',
  );

  const { events, copiedEarlier } = await json(['migrate'], database);
  expect(copiedEarlier).toBeGreaterThan(0);
  expect(copiedEarlier).toBeLessThan(events);
  await expectRefused(run(['serve', '--port', '0']), 'was used with EventStoreDB');
  await expectRefused(run(['serve', '--port', '0'], spare), 'is empty');

  rmSync(join(stage.server.data, 'store/read-models.db'));
  await stage.server.restart({ DECKLOG_EVENTSTORE_URL: database.url });
  await expectAllKept();
  expect((await owner.listConversations({ cursor })).items).toMatchObject([{ conversation: id }]);
  await stage.server.restart();
  await stage.person();
});

it('backs up from EventStoreDB, and restores only to an empty one', async () => {
  history = await loggedEvents(stage, id);
  const { events } = await json(['backup', second], database);
  await stage.server.stop();
  await expectRefused(run(['migrate'], database), 'has been used since');
  rmSync(stage.server.data, { recursive: true });
  await expectRefused(run(['restore', second], database), 'has been used since');
  expect(await json(['restore', second], spare)).toMatchObject({ events });
  expect(readdirSync(join(stage.server.data, 'store')).filter((name) => name.startsWith('log.db'))).toEqual(
    [],
  );

  await stage.server.restart({ DECKLOG_EVENTSTORE_URL: spare.url });
  await expectAllKept();
});
