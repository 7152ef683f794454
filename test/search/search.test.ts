import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { MAX_PART_CODE_UNITS } from '../../libs/contracts/index.js';
import { SearchPage } from '../../libs/contracts/search.js';
import { requireValid } from '../../libs/contracts/validation.js';
import { FileImporter } from '../../apps/cli/import/file-importer.js';
import { finishTurn } from '../e2e/scenes.js';
import { History } from '../imports/histories.js';
import { say, shell } from '../support/scripted-model.js';
import { FAR_FUTURE } from '../support/stage.js';
import { until } from '../support/until.js';
import { resultFor, TaskStage } from '../tasks/task-stage.js';
import { decklog, environmentOf } from '../terminal/command-line.js';

const SECRET = 'Qzxkwvj-Pmgytrb';
const stage = new TaskStage({ flags: ['--no-worker'], env: { DECKLOG_LOG_LEVEL: 'debug' } });
const indexFile = () => join(stage.server.data, 'store/search.db');
let conversation, owner, session, service, build, task;

async function search(person, query, options = {}): Promise<SearchPage> {
  const page = await until(async () => {
    const answer = await person.search(query, options);
    return !answer.indexing && answer;
  });
  requireValid(SearchPage, page, 'page');
  return page;
}
const textOf = ({ snippet }) => snippet.map(({ text }) => text).join('');
const places = async (person, query, options = {}) =>
  (await search(person, query, options)).items.map(({ source, label }) => `${source} ${label}`);

beforeAll(async () => {
  ({ id: conversation, owner, session } = await stage.conversation('pi'));
  const cutInTheSecret = `${' '.repeat(MAX_PART_CODE_UNITS - 8)}${SECRET} straddles`;
  const turn = finishTurn(
    session,
    stage.model.prompt(shell('true\nprintf "walr%s" us # narwhal'), say(`A walrus 错误 ${SECRET}`)),
  );
  await session.approve(await session.until(({ approvals }) => approvals[0]));
  await turn;
  await finishTurn(session, stage.model.prompt(say(cutInTheSecret)));
  await session.createDraft('An unsent walrus');

  service = await stage.service();
  const run = owner.report({ capability: 'build', title: 'Nightly' });
  for (let line = 1; line <= 45; line += 1) run.log(`compiled module ${line}`, 'stdout');
  run.log(`walrus said x${SECRET}`, 'stderr');
  await run.complete();
  build = run.id;
  const claim = await stage.claimed(service.api, { kind: 'api', title: 'Count seals' });
  await service.api.sendResult(resultFor(claim, { summary: 'One walrus.', detail: `By ${SECRET}` }));
  task = claim.task;
});

it('finds messages, tool calls, log lines and results, newest first, each with its place and no draft', async () => {
  const { items } = await search(owner, 'walrus');
  const { events } = await owner.listExecutionEvents(build);
  const { sequence } = events.find(({ data }) => data?.stream === 'stderr');
  const { id: message } = session.state.transcript.messages.find(({ role }) => role === 'tool');
  expect(items).toMatchObject([
    {
      source: 'task',
      id: task,
      title: 'Count seals',
      sequence: 1,
      link: `/cockpit/tasks/${task}?attempt=1&mark=walrus`,
    },
    { source: 'execution', id: build, title: 'Nightly', label: 'stderr', sequence },
    { source: 'conversation', id: conversation, label: 'assistant' },
    { source: 'conversation', label: 'tool', message, snippet: [{ text: 'walrus', isMatch: true }] },
  ]);
  expect((await search(owner, 'printf narwhal')).items.map(textOf)).toEqual([
    'bash true printf "walr%s" us # narwhal',
  ]);
  expect(await places(owner, '错')).toEqual(['conversation assistant']);
  expect(await places(owner, 'walrus', { source: 'task' })).toEqual(['task result']);
  expect(await places(owner, 'walrus', { in: build })).toEqual(['execution stderr']);
  for (const query of ['unsent', '', ' ', '\u0000', '" OR *']) expect(await places(owner, query)).toEqual([]);
  await expect(owner.search('a'.repeat(1001))).rejects.toThrow('q must be text of at most 1000 characters');
  await expect(owner.search('错'.repeat(1000))).resolves.toMatchObject({ items: [] });
});

it('pages without a gap or a repeat', async () => {
  const lines = [];
  let cursor = null;
  do {
    const page = await search(owner, 'compiled', { cursor, limit: 15 });
    expect(page.items).toHaveLength(15);
    lines.push(...page.items.map(textOf));
    cursor = page.nextCursor;
  } while (cursor);
  expect(lines).toEqual(Array.from({ length: 45 }, (_, index) => `compiled module ${45 - index}`));
});

it('shows each caller only what they may see now', async () => {
  const guest = await stage.person('guest');
  await service.report({ capability: 'own', title: 'My walrus' }).complete();
  expect(await places(service, 'walrus')).toEqual(['execution created', 'task result']);
  expect(await places(stage.admin, 'walrus', { source: 'conversation' })).toEqual([]);
  for (const only of [undefined, conversation, build, task])
    expect(await places(guest, 'walrus', { in: only })).toEqual([]);

  const grant = (capabilities) =>
    owner.createGrant(conversation, { actor: guest.id, capabilities, expiresAt: FAR_FUTURE });
  await grant(['draft']);
  expect(await places(guest, 'walrus')).toEqual([]);
  const { id } = await grant(['observe']);
  expect(await places(guest, 'walrus')).toEqual(['conversation assistant', 'conversation tool']);
  await owner.revokeGrant(conversation, id);
  expect(await places(guest, 'walrus')).toEqual([]);
});

it('neither shows nor confirms a secret that is withheld after it was indexed, until that is lifted', async () => {
  expect(await places(owner, 'pmgytrb')).toHaveLength(4);
  const { id } = await stage.admin.audit.withhold(SECRET);
  await owner.report({ capability: 'later', title: `Later ${SECRET}` }).complete();
  for (const guess of [SECRET, 'qzx', 'xqzxk', 'Pmgytrb', 'walrus qzx'])
    expect(await owner.search(guess)).toMatchObject({ items: [], nextCursor: null });
  const hits = (await search(owner, '[withheld]')).items;
  expect(hits).toHaveLength(6);
  expect(JSON.stringify(hits) + stage.server.stderr).not.toMatch(/qzx|pmgy/i);

  const index = new Database(indexFile(), { readonly: true });
  expect(index.prepare(`SELECT rowid FROM terms('qzx* OR xqzx* OR pmgy*')`).all()).toEqual([]);
  index.close();

  await stage.admin.audit.liftWithholding(id);
  expect(await places(owner, 'pmgytrb')).toHaveLength(5);
});

it('finds each branch of an import, and nothing of a file that has since been rewritten', async () => {
  const history = new History('pi').prompt('Paint the igloo').reply('Which colour?');
  const [fork, shared] = [history.tip, history.rows.length];
  const file = join(stage.server.home, 'history.jsonl');
  const found = async () => {
    writeFileSync(file, history.text);
    await new FileImporter(owner.imports).import({ file, isNamed: true }, () => undefined);
    return (await search(owner, 'igloo')).items;
  };
  history.prompt('A red igloo').reply('Done.').from(fork).prompt('A blue igloo').reply('Done.');
  const hits = await found();
  expect(hits.map(textOf).sort()).toEqual(['A blue igloo', 'A red igloo', 'Paint the igloo']);
  for (const { id, branch, message } of hits)
    expect((await owner.getPage(id, { branch })).entries.map((entry) => entry.message)).toContain(message);

  history.rows.length = shared;
  history.from(fork).prompt('A green igloo');
  expect((await found()).map(textOf)).toEqual(['A green igloo', 'Paint the igloo']);
});

it('finds a word that is coloured, hyphenated softly, or cut between two entries', async () => {
  const history = new History('pi').prompt(
    `${' '.repeat(MAX_PART_CODE_UNITS - 4)}kingfisher and cor\u00admorant…`,
  );
  history.reply(history.call('a', 'make')).result('a', '\x1b[31malbatross\x1b[0m');
  const file = join(stage.server.home, 'birds.jsonl');
  writeFileSync(file, history.text);
  await new FileImporter(owner.imports).import({ file, isNamed: true }, () => undefined);
  expect(
    await Promise.all(['kingfisher', 'cormorant...', 'albatross'].map((word) => places(owner, word))),
  ).toEqual([['conversation user'], ['conversation user'], ['conversation tool']]);
});

it('answers other searches while a slow one goes on', async () => {
  const history = new History('pi');
  for (let prompt = 0; prompt < 12; prompt += 1) history.prompt('x y '.repeat(10_000));
  const file = join(stage.server.home, 'slow.jsonl');
  writeFileSync(file, history.text);
  await new FileImporter(owner.imports).import({ file, isNamed: true }, () => undefined);
  await until(async () => !(await owner.search('walrus')).indexing);
  let isOver = false;
  const slow = owner.search(`"${'x y '.repeat(240)}y"`).finally(() => (isOver = true));
  for (let quick = 0; quick < 3; quick += 1) await owner.search('kingfisher');
  expect(isOver).toBe(false);
  expect((await slow).items).toEqual([]);
});

it('is a command, whose exit code tells whether there is a hit', async () => {
  const run = (...args) => decklog(environmentOf(stage, owner), ['search', ...args]);
  const [shown, json, none] = await Promise.all([
    run('said', 'walrus'),
    run('--json', '--in', conversation.slice(0, 8), '--limit', '1', 'walrus'),
    run('--', '--no-such-text'),
  ]);
  expect(shown).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Nightly .*\n {2}walrus said/) });
  expect(shown.stdout).toContain(`${stage.server.url}/cockpit/executions/${build}?event=`);
  expect(JSON.parse(json.stdout)).toMatchObject({
    items: [{ id: conversation }],
    nextCursor: expect.any(String),
  });
  expect(none).toEqual({ code: 1, stdout: '', stderr: 'Nothing matches.\n' });
});

it('gives the same hits after the read models are rebuilt', async () => {
  const { items } = await search(owner, 'walrus');
  await stage.server.stop();
  rmSync(join(stage.server.data, 'store/read-models.db'));
  await stage.server.restart();
  expect((await search(owner, 'walrus')).items).toEqual(items);
});

it('builds a damaged index again', async () => {
  const { items } = await search(owner, 'walrus');
  await stage.server.stop();
  writeFileSync(indexFile(), 'Not a database. '.repeat(100));
  await stage.server.restart();
  await until(() => owner.search('walrus').catch(({ code }) => expect(code).toBe('unavailable')));
  expect((await search(owner, 'walrus')).items).toEqual(items);
});
