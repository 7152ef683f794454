import Database from 'better-sqlite3';
import { Sql } from '../../libs/event-sourcing/projections/sql.js';
import { sourcesIn } from '../../libs/search/thread/sources.js';
import fc from 'fast-check';
import { IndexFile, matchExpression, scopeTerm, termsOf } from '../../libs/search/thread/index-file.js';
import { parseQuery, snippetOf } from '../../libs/search/thread/matching.js';
import { sightOf } from '../../libs/search/thread/search-engine.js';

const index = new IndexFile(':memory:');
const subject = index.subjectId('task', 'one', 'ann');
let sequence = 0;
afterAll(() => index.close());

/** The snippet with its matches in «», once FTS5 and the snippet have agreed on whether there is one. */
function found(query: string, text: string): string | undefined {
  index.add(subject, (sequence += 1), termsOf(text, scopeTerm(['task'])), false);
  const phrases = parseQuery(query);
  if (phrases.length === 0) return undefined;
  const [newest] = index.matches(matchExpression(phrases, [['task']]), sequence);
  const snippet = snippetOf(text, phrases);
  expect(newest?.sequence === sequence).toBe(snippet !== undefined);
  return snippet?.map(({ text, isMatch }) => (isMatch ? `«${text}»` : text)).join('');
}

it.each([
  ['timeout', 'A «Timeout» again'],
  ['again time', 'A «Timeout» «again»'],
  ['"read only"', 'It is «read only» now'],
  ['“read only”', 'It is «read only» now'],
  ["it's", 'So «it’s» done'],
  ['it’s', "So «it's» done"],
  ['itʼs', "So «it's» done"],
  ['say("hi")', 'Then «say(“hi”)»'],
  ['2-3', 'Steps «2–3»'],
  ['read-only', 'It is «read\u2011only»'],
  ['strasse', 'Die «Straße»'],
  ['lodz', 'In «Łódź»'],
  ['kapi', '«Kapı» açık'],
  ['كتب', '«كَتَبَ»'],
  ['wait…', '«Wait...»'],
  ['cafe', 'Le «Café» noir'],
  ['cafe\u0301', 'Le «café» noir'],
  ['οδος', 'Η «ΟΔΌΣ»'],
  ['ошиб', 'Это «Ошибка»'],
  ['abc', '«ＡＢＣ»です'],
  ['错', '发生«错»误了'],
  ['错误', '发生«错误»了'],
  ['サーバー', 'この«サーバー»は'],
  ['api', '调用«API»失败'],
  ['오류', '«오류»가 났다'],
  ['ภาษา', 'เขียน«ภาษา»ไทย'],
  ['🎉', 'Done«🎉»'],
  ['=>', '(a) «=>» b'],
  ['c++', 'In «C++»17'],
  ['--no-verify', 'git push «--no-verify»'],
  ['src/app.ts:12', 'at /w/«src/app.ts:12»:7'],
  ['log("a b")', 'console.«log("a» «b")»'],
  ['max_size', 'THE_«MAX_SIZE»'],
  ['exception', 'NullPointer«Exception»'],
  ['server', 'HTTP«Server»'],
  ['typescript', '«TypeScript»'],
  ['"', 'a «"» b'],
  ["'; --", "x«';» «--»"],
  ['*', '2 «*» 3'],
  ['a OR b', '«a» «or» «b»'],
  ['NOT', 'It is «not»'],
  ['NEAR(a,', '«near(a,» b)'],
  ['text:^x', '«text:^x»'],
])('%s finds %s', (query, marked) => {
  expect(found(query, marked.replace(/[«»]/g, ''))).toBe(marked);
});

it.each([
  ['a OR b', 'a b'],
  ['ab*', 'abc'],
  ['ab', 'abc'],
  ['"time"', 'timeout'],
  ['"only read"', 'read only'],
  ['误错', '错误'],
  ['하', '한'],
  ['a.b', 'a,b'],
  ['"useState State"', 'useState'],
  [' \u200b', 'anything'],
])('%s does not find %s', (query, text) => {
  expect(found(query, text)).toBeUndefined();
});

it('shows the stretch that holds most of the query, on one line', () => {
  const filler = 'and so on '.repeat(100);
  const snippet = found('disk full', `The disk ${filler}\n\n the disk\nis full ${filler}`);
  expect(snippet).toMatch(/^….{30,60}«disk» is «full».{100,160}…$/);
});

it('takes any text as a query, and finds a text by itself', () => {
  const text = fc.oneof(
    ...(['binary', 'grapheme', 'binary-ascii'] as const).map((unit) => fc.string({ unit })),
  );
  const property = fc.property(text, text, (one, other) => {
    found(other, one);
    if (parseQuery(one).length > 0) expect(found(one, one)).toContain('«');
  });
  fc.assert(property, { seed: 7, numRuns: 1000 });
});

it('asks by owner once very many of their conversations are shared, and still allows only those', () => {
  const shared = Array.from({ length: 400 }, (_, number) => `shared-${number}`);
  const byOwner = { ann: shared, bob: ['small'], guest: ['own'] };
  const database = new Database(':memory:').exec(
    'CREATE TABLE execution_observers (actor, conversation, expires_at, starter); CREATE TABLE stopped_streams (stream)',
  );
  const observe = database.prepare('INSERT INTO execution_observers VALUES (?, ?, 9e15, ?)');
  for (const [owner, names] of Object.entries(byOwner))
    for (const name of names) observe.run('guest', name, owner);
  observe.run('ann', 'private', 'ann');
  const sources = sourcesIn(new Sql(database));
  const viewer = { id: 'guest', seesAllExecutions: false, seesTasks: false };
  const { scopes, allows } = sightOf(index, sources, viewer, { source: 'conversation' });
  expect(scopes.sort()).toEqual([
    ['conversation', 'owner', 'ann'],
    ['conversation', 'owner', 'guest'],
    ['conversation', 'subject', 'small'],
  ]);
  expect(allows({ kind: 'conversation', subject: 'shared-7', owner: 'ann' })).toBe(true);
  expect(allows({ kind: 'conversation', subject: 'private', owner: 'ann' })).toBe(false);
});
