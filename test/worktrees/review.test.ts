import { existsSync, readFileSync } from 'node:fs';
import { finishTurn } from '../e2e/scenes.js';
import { describeEachHarness } from '../support/harnesses.js';
import { usualOrAll } from '../support/matrix.js';
import { hold, say, shell } from '../support/model-steps.js';
import { said, Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { decklog, environmentOf } from '../terminal/command-line.js';
import { changedLines, Repository, worktreeOf } from './repository.js';

const stage = new Stage({
  config:
    'seats: { pi: { policy: auto }, claude-code: { policy: auto }, closed: { harness: claude-code, policy: auto, users: [nobody] } }',
});
let app: Repository;
beforeAll(() => void (app = new Repository(stage.server.workspace, { 'a.txt': 'one\ntwo\n' })));

async function talkTo(owner, id: string) {
  const session = await owner.attach(id);
  await session.takeOver();
  const folder = worktreeOf(stage.server.data, id);
  /** Gives all that the model was sent with the prompt. */
  const turn = async (command: string, answer = 'Done.') => {
    const prompt = stage.model.prompt(shell(command), say(answer));
    await finishTurn(session, prompt);
    return JSON.stringify(stage.model.requestsFor(prompt).at(-1).body.messages);
  };
  return { id, owner, session, folder, turn, read: (name) => readFileSync(`${folder}/${name}`, 'utf8') };
}

async function start(seat = 'claude-code', isolation = 'worktree', person?) {
  const owner = person ?? (await stage.person());
  return talkTo(owner, (await owner.createConversation({ seat, workspace: 'main', isolation })).conversation);
}

describeEachHarness(
  'a fork',
  (seat) => {
    it('has the files and the memory of its turn, also after a compaction, and of a fork', async () => {
      const first = await start(seat);
      const { owner } = first;
      await first.turn('echo 1 > b.txt; git add b.txt; git commit -qm B; echo loose > c.txt', 'Apple.');
      await first.turn('git add -A; git commit -qm C', `Banana. ${'filler '.repeat(15_000)}`);
      await first.turn('true');
      await owner.compact(first.id);
      await first.turn('echo 3 >> b.txt', 'Cherry.');
      const forked = await decklog(environmentOf(stage, owner), ['fork', first.id.slice(0, 8), '--at', '1']);
      const second = await talkTo(owner, forked.stdout.trim());
      expect(app.sh('git status -s; git log -1 --format=%s; cat b.txt', second.folder)).toBe(
        '?? c.txt\nB\n1\n',
      );
      expect(changedLines(await owner.checkouts.diff(second.id))).toEqual(['+1', '+loose']);
      expect(said(second.session, 'assistant')).toEqual(['Apple.']);
      expect(said(second.session, 'notice').join()).toContain('at the end of its turn 1');
      const sent = await second.turn('echo own > b.txt', 'Damson.');
      expect(sent).toMatch(/Apple.*is a fork/);
      expect(sent).not.toMatch(/Banana|Cherry/);
      expect(first.read('b.txt')).toBe('1\n3\n');

      await second.session.forceStop();
      const third = await talkTo(owner, (await owner.checkouts.fork(second.id)).conversation);
      expect(await third.turn('true')).toMatch(/Apple.*Damson/);
      expect(said(third.session, 'assistant').slice(0, 2)).toEqual(['Apple.', 'Damson.']);
      expect(third.read('b.txt')).toBe('own\n');

      const compacted = await talkTo(owner, (await owner.checkouts.fork(first.id)).conversation);
      expect(await compacted.turn('true')).toMatch(/summary.*Cherry/i);
      for (const { session } of [first, third, compacted]) await session.forceStop();
    });
  },
  usualOrAll('pi', ['pi', 'claude-code']),
);

it('sends comments as one prompt, once, and ticks files off until they change', async () => {
  const { id, owner, session, turn } = await start();
  const run = (...args: string[]) => decklog(environmentOf(stage, owner), ['review', ...args]);
  await turn('sed -i s/two/2/ a.txt; echo b > b.txt');
  const [{ person: colleague }, { person: viewer }] = [
    await stage.join(id),
    await stage.join(id, ['observe']),
  ];
  const comment = {
    path: 'b.txt',
    line: 1,
    side: 'new',
    quote: 'b',
    text: '<b>Why?</b> '.repeat(160),
  } as const;
  await expect(viewer.review.comment(id, comment)).rejects.toMatchObject({ code: 'forbidden' });
  for (let count = 0; count < 5; count++) await colleague.review.comment(id, comment);
  await colleague.review.removeComment(
    id,
    (await colleague.review.comment(id, { ...comment, text: 'Oops' })).id,
  );
  const own = await run('comment', id, 'a.txt:2', stage.model.prompt(say('Addressed.')));
  await expect(colleague.review.removeComment(id, own.stdout.trim())).rejects.toMatchObject({
    code: 'forbidden',
  });
  await run('viewed', id, 'a.txt', 'b.txt');
  expect((await viewer.review.get(id)).viewed).toEqual([]);
  await turn('sed -i 1izero a.txt; echo other > c.txt');
  expect((await run('viewed', id)).stdout).toMatch(/- +a.txt\nyes +b.txt\n- +c.txt/);
  await turn('echo changed > b.txt');
  expect((await run('list', id)).stdout).toMatch(/b.txt:1 \(outdated\).*a.txt:3 {2}/s);

  const ids = (await owner.review.get(id)).comments.map((each) => each.id);
  await expect(colleague.review.send(id, ids)).rejects.toMatchObject({ code: 'forbidden' });
  const both = await Promise.allSettled([1, 2].map(() => owner.review.send(id, ids.slice(0, 5))));
  expect(both.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
  await session.endOf(both.find(({ value }) => value).value);
  expect(stage.model.deliveries(`b.txt:1\n> b\n${colleague.id}: <b>Why?`)).toBe(1);
  await session.forceStop();
  expect(await run('send', id)).toMatchObject({ code: 0, stdout: 'Addressed.\n' });
  expect(await owner.review.get(id)).toMatchObject({ comments: [] });
});

it('undoes a turn, tells the agent, and lands what is left; then forks what has landed', async () => {
  const { id, owner, session, turn, read, folder } = await start();
  await turn('echo kept > kept.txt');
  const pause = hold();
  const sent = await session.send(
    stage.model.prompt(shell('echo bad > bad.txt; git add -A; git commit -qm Bad'), say('Half', pause)),
  );
  await pause.reached;
  await expect(owner.checkouts.undo(id)).rejects.toThrow('The agent is working');
  await expect(owner.checkouts.fork(id, { at: 2 })).rejects.toThrow('Turn 2 is not over');
  pause.release();
  await sent.ended;
  await expect(owner.checkouts.undo(id, 9)).rejects.toThrow('has no turn 9');
  expect(await decklog(environmentOf(stage, owner), ['undo', id])).toMatchObject({
    code: 0,
    stdout: 'Put 1 file back as before turn 2.\n',
  });
  expect(changedLines(await owner.checkouts.diff(id))).toEqual(['+kept']);
  expect(await turn('true')).toContain('undid changes: the files are as they were before the last prompt');
  expect(said(session, 'user').join()).not.toContain('undid');

  await session.forceStop();
  expect(await owner.checkouts.undo(id)).toMatchObject({ turn: 5, to: 3, restored: 1 });
  expect(read('bad.txt')).toBe('bad\n');
  await owner.checkouts.undo(id);
  await owner.request('POST conversations/:id/landing', { params: { id }, body: {} });
  await until(() => !existsSync(folder));
  expect(app.sh('ls')).toBe('a.txt\nkept.txt\n');
  expect((await owner.checkouts.changes(id)).files).toMatchObject([{ path: 'kept.txt', state: 'landed' }]);
  const fork = await talkTo(owner, (await owner.checkouts.fork(id, { at: 2 })).conversation);
  expect(fork.read('bad.txt')).toBe('bad\n');
  const { items } = await stage.admin.audit.listEntries({ stream: id, action: 'undo' });
  expect(items.map(({ outcome }) => outcome)).toEqual(['done', 'done', 'done']);
});

it('forks a shared folder, with withheld text still hidden, only for one who may send and use the seat', async () => {
  const { id, turn } = await start('closed', 'shared', stage.admin);
  await turn('echo new > shared.txt', 'It is hunter2-hunter2-hunter2.');
  await stage.admin.audit.withhold('hunter2-hunter2-hunter2');
  const member = await stage.person();
  for (const [capabilities, code] of [
    [['observe'], 'forbidden'],
    [['observe', 'send', 'take-control'], 'not_found'],
  ]) {
    await stage.admin.createGrant(id, { actor: member.id, capabilities, expiresAt: '2999-01-01T00:00:00Z' });
    await expect(member.checkouts.fork(id)).rejects.toMatchObject({ code });
  }
  const fork = await talkTo(stage.admin, (await stage.admin.checkouts.fork(id)).conversation);
  expect(fork.read('shared.txt')).toBe('new\n');
  expect(said(fork.session, 'assistant')).toEqual([expect.stringMatching(/^It is (?!.*hunter2)/)]);
  await expect(member.getPage(fork.id)).rejects.toMatchObject({ code: 'not_found' });
});

it('finishes an undo after the server was killed in it', async () => {
  const { id, owner, turn, read } = await start();
  await turn('echo changed > a.txt');
  void owner.checkouts.undo(id).catch(() => undefined);
  await until(async () => (await stage.admin.audit.listEntries({ stream: id, action: 'undo' })).items[0]);
  await stage.server.kill();
  await stage.server.restart();
  await until(async () => (await owner.checkouts.get(id)).turns[1]?.changed);
  expect(read('a.txt')).toBe('one\ntwo\n');
});

it('names what a turn that a crash cut off may have changed, and undoes the turns before it', async () => {
  const { id, owner, session, turn, read } = await start();
  await turn('echo first > a.txt');
  const pause = hold();
  await session.send(stage.model.prompt(shell('echo unsure > b.txt'), say('Half', pause)));
  await pause.reached;
  await stage.server.kill();
  await stage.server.restart();
  await session.until(({ binding }) => binding.state === 'stopped');
  expect(await decklog(environmentOf(stage, owner), ['undo', id, '--to', '1'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('"b.txt": its turn has no closing snapshot'),
  });
  expect(read('a.txt') + read('b.txt')).toBe('one\ntwo\nunsure\n');
});
