import fc from 'fast-check';
import { quote } from '../../libs/agent-host/checkouts/git-shell.js';
import { usualOrAll } from '../support/matrix.js';
import { Site } from './site.js';

const site = new Site();
const [RUNS] = usualOrAll(5, [30]);
const NAMES = [
  'a',
  'd',
  'd/b',
  'd/e/c',
  'sp ace',
  'né',
  '-n',
  ':(x)*',
  'q"\\',
  'l\nf',
  'x.env',
  'x.crlf',
  'x.up',
];
const CONTENTS = [
  '',
  'one\\ntwo\\n',
  'one\\nthree',
  'cr\\r\\nlf\\r\\n',
  '\\0\\1',
  'caf\\351\\n',
  'diff --git a\\n',
];

const name = fc
  .constantFrom(...NAMES, 'bytes')
  .map((each) => (each === 'bytes' ? `./$(printf '\\377')` : quote(`./${each}`)));
const room = (path) =>
  `for up in d d/e; do [ -d $up -a ! -h $up ] || { rm -f $up; mkdir $up; }; done; rm -rf ${path}`;
const write = fc
  .tuple(name, fc.constantFrom(...CONTENTS))
  .map(([path, text]) => `${room(path)}; printf '${text}' > ${path}`);
const edit = fc.oneof(
  { arbitrary: write, weight: 4 },
  name.map((path) => `rm -rf ${path}`),
  name.map((path) => `chmod +x ${path}`),
  name.map((path) => `${room(path)}; ln -s nowhere ${path}`),
  fc.tuple(name, name).map(([from, to]) => `mv ${from} ${to}`),
  fc.constantFrom(
    'git add -A',
    'git add -N .',
    'git add -A; git commit -m Step',
    'git stash -u',
    'git stash pop',
  ),
);
const script = (step) =>
  fc
    .array(step, { minLength: 3, maxLength: 7 })
    .map((steps) => steps.map((each) => `(${each}) >&2 || :`).join('\n'));
const turn = fc.record({ edits: script(edit), takeIn: fc.constantFrom(':', 'merge --no-edit', 'rebase') });

/** What `git add -A` would stage, as a tree in the folder's own repository. */
const TREE = 'export GIT_INDEX_FILE=~/index; cp -p .git/index ~/index; git add -A; git write-tree';

it("gives plain git's answer, for generated repositories and edits", async () => {
  site.repository().sh(`mkdir -p ~/.config/git; echo '*.env' > ~/.config/git/ignore
    printf '*.crlf text\\n*.up filter=upper\\n' > ~/.config/git/attributes
    git config --global filter.upper.clean 'tr a-z A-Z'`);
  const property = fc.asyncProperty(script(write), fc.tuple(turn, turn), async (first, turns) => {
    const app = site.repository({ news: '' });
    app.sh(`${first}; git add -A; git commit -q --allow-empty -m First`);
    const agent = await site.agent(app);
    const expectSame = async (number, from) => {
      const to = agent.sh(TREE).trim();
      const plain = agent.sh(`git diff -z --name-only -M ${from} ${to}`).split('\0').slice(0, -1);
      const { files, binaryPatch = '' } = await agent.changes(number, true);
      expect(files.map(({ path }) => path)).toEqual(plain);
      app.write({ '.git/patch': files.map(({ patch }) => patch ?? '').join('') + binaryPatch });
      const apply = `git read-tree ${from}; git apply --cached --allow-empty ${app.path}/.git/patch`;
      const missed = `export GIT_INDEX_FILE=~/applied; ${apply}; git diff-index --cached -p ${to}`;
      expect(agent.sh(missed)).toBe('');
    };
    for (const [at, { edits, takeIn }] of turns.entries()) {
      app.commit({ news: `${at}\n` });
      const before = agent.sh(TREE).trim();
      const tidy = `git add -A; git commit -q --allow-empty -m Tidy; git ${takeIn} -q main`;
      await agent.turn(`${takeIn === ':' ? '' : tidy}\n${edits}`);
      await expectSame(at + 1, before);
    }
    await expectSame(undefined, app.git('merge-base', 'main', agent.branch).trim());
    const [uncommitted] = await agent.unsaved();
    expect(uncommitted).toBe(agent.sh('git status -z --no-renames -uall').split('\0').length - 1);
  });
  await fc.assert(property, { seed: 1, numRuns: RUNS, endOnFailure: true });
}, 600_000);
