import { commit, Site } from './site.js';

const site = new Site();
const FILES = { 'a.txt': 'a\n', 'b.txt': 'b\n', 'src/c.txt': 'c\n', '.gitignore': '.env\n' };
const ALL = `find . -name .git -prune -o -printf '%p %y %m %l\\n' -type f -exec cksum {} + | sort`;
const HUGE = 'head -c 1100000 /dev/zero';

it.each(['worktree', 'shared'])(
  'puts back modes, links, swaps and renames, and itself, in a %s folder',
  async (kind) => {
    const app = site.repository({
      ...FILES,
      'dos.txt': 'x\r\n',
      '.gitattributes': 'dos.txt text eol=crlf\n',
    });
    const outside = site.repository({ 'c.txt': 'outside\n' });
    const agent = await site.agent(app, kind);
    agent.sh('echo mine > own.txt; chmod 600 own.txt; ln -s a.txt link');
    const before = agent.sh(ALL);
    await agent.turn(`rm -r src; ln -s ${outside.path} src; chmod +x a.txt; rm b.txt; mkdir -p b.txt/deep; echo 1 > b.txt/deep/f
    echo theirs >> own.txt; ln -sfn dos.txt link; printf 'y\\r\\n' > dos.txt`);
    await agent.turn(`mv -- a.txt "-it's \n$(printf '\\377')"; git add -A; git commit -qm Work`);
    const after = agent.sh(ALL);
    expect(await agent.undo(1)).toEqual([]);
    expect(agent.sh(ALL)).toBe(before);
    expect(outside.sh('git status -s')).toBe('');
    expect(await agent.listed()).toEqual([]);
    expect(await agent.undo()).toEqual([]);
    expect(agent.sh(ALL)).toBe(after);
  },
);

it("keeps anyone's edit between or after the turns, and others' commits", async () => {
  const app = site.repository(FILES);
  const agent = await site.agent(app);
  await agent.turn(`echo 1 | tee -a a.txt b.txt src/c.txt new.txt`);
  agent.sh('echo between >> a.txt; echo between > other.txt');
  app.commit({ 'main.txt': 'main\n' });
  await agent.turn('echo 2 >> a.txt; git merge -q main');
  agent.sh('echo after >> b.txt');
  expect(await agent.undo(1)).toEqual(['a.txt edited', 'b.txt edited', 'main.txt merged']);
  expect(agent.sh('cat a.txt b.txt src/c.txt other.txt main.txt; ! ls new.txt')).toBe(
    'a\n1\nbetween\nb\n1\nafter\nc\nbetween\nmain\n',
  );
});

it('spares all that no snapshot holds', async () => {
  const app = site.repository({ ...FILES, '.gitattributes': '*.nb filter=strip\n', 'book.nb': 'code\n' });
  app.sh(`git config filter.strip.clean 'grep -v output'; git config filter.strip.smudge cat`);
  const agent = await site.agent(app, 'shared');
  agent.sh('echo secret > .env');
  await agent.turn(`${HUGE} > big; ${HUGE} > a.txt; git add -f .env; git init -q inner; echo x > inner/x
    printf 'more\\noutput\\n' >> book.nb; rm b.txt; mkdir b.txt; echo key > b.txt/.env; echo build >> .gitignore; touch build`);
  const before = agent.sh(ALL);
  expect(await agent.undo()).toEqual([
    '.env ignored',
    '.gitignore uncovers',
    'a.txt huge',
    'b.txt in-the-way',
    'big huge',
    'book.nb not-kept',
    'inner repository',
  ]);
  expect(agent.sh(ALL)).toBe(before);
});

it('writes through no link that was made later, and stays in a workspace that is a subfolder', async () => {
  const [app, outside] = [site.repository(FILES), site.repository()];
  app.commit({ 'src/lib/d.txt': 'd\n' });
  const agent = await site.agent(app, 'shared', `${app.path}/src`);
  await agent.turn(`rm -r lib; echo 1 >> c.txt; cd ..; ${commit('a.txt')}`);
  agent.sh(`ln -s ${outside.path} lib`);
  expect(await agent.undo(1)).toEqual(['src/lib/d.txt in-the-way']);
  expect(outside.sh('ls -A') + app.sh('cat a.txt src/c.txt')).toBe('.git\na\na.txt\nc\n');
});

it('finishes what a crash left half done, and keeps an edit that came meanwhile', async () => {
  const agent = await site.agent(site.repository(FILES));
  await agent.turn('echo 1 | tee -a a.txt b.txt src/c.txt');
  const [{ from: before, to: after }] = agent.turns;
  agent.sh(
    'echo a > a.txt; mkdir .decklog-restoring; echo half > .decklog-restoring/b.txt; echo later >> src/c.txt',
  );
  const order = { ...agent.ref, present: after, turns: [{ before, after, isWhole: true }] };
  const undone = await site.checkouts.undoTurns(order);
  expect(undone).toMatchObject({ restored: 2, left: [{ path: 'src/c.txt', why: 'edited' }] });
  expect(await site.checkouts.undoTurns(order)).toEqual(undone);
  expect(agent.sh('git status -s')).toBe(' M src/c.txt\n');
});

it('says what is uncommitted, committed, landed and behind, also once the worktree is gone', async () => {
  const app = site.repository(FILES);
  const agent = await site.agent(app);
  await agent.turn(`${commit('a.txt')}; ${commit('b.txt')}; echo x > new.txt`);
  const head = agent.sh('git rev-parse HEAD').trim();
  const read = async () => {
    const order = {
      ...agent.ref,
      ...agent.turns[0],
      whole: true,
      binary: false,
      standing: { head, isLanded: false },
    };
    const { files, standing } = await site.checkouts.readChanges(order);
    return { states: files.map(({ state }) => state), ...standing };
  };
  app.sh(`git merge -q ${agent.branch}~1; ${commit('a.txt', 'later')}`);
  expect(await read()).toEqual({
    states: ['landed', 'committed', 'uncommitted'],
    base: 'main',
    behind: 1,
    editedSince: [],
  });
  agent.sh('rm new.txt');
  expect(await read()).toMatchObject({ editedSince: ['new.txt'] });
  app.sh(`git merge -q --no-edit ${agent.branch}`);
  await agent.remove();
  expect(await read()).toMatchObject({ states: ['landed', 'landed', 'gone'], behind: null });
});
