import { join } from 'node:path';
import { say, shell, type Step } from '../../test/support/scripted-model.js';
import { startAgentSite } from '../support/agent-site.js';
import { inTurn, median, timed, type Comparison } from '../support/figures.js';
import type { Setting } from '../support/setting.js';

const FILES = 100_000;
const FILES_PER_FOLDER = 50;

export async function* largeRepository(setting: Setting): AsyncGenerator<Comparison> {
  await using site = await startAgentSite(setting);
  const { client, repository, server } = site;
  const start = async () =>
    (await client.createConversation({ seat: 'claude-code', workspace: 'main', isolation: 'worktree' }))
      .conversation;
  // The model answers at once, so that its time hides none of the opening snapshot.
  const turn = (id: string, ...steps: Step[]) =>
    timed(() => client.sendPrompt(id, { text: site.model.prompt(...steps, say('Hello.')) }, { wait: 600 }));
  const small = await start();

  const files = FILES * setting.scale;
  const names = Array.from({ length: files }, (_, n) => `src/${Math.floor(n / FILES_PER_FOLDER)}/${n}.txt`);
  const entries = names.map((name) => `M 644 inline ${name}\ndata <<.\n${`${name}\n`.repeat(20)}.\n`);
  const heading = 'commit refs/heads/main\ncommitter Owner <> 0 +0000\ndata 0\nfrom refs/heads/main^0\n';
  repository.write({ '.git/many-files': heading + entries.join('') });
  repository.sh('git fast-import --quiet < .git/many-files');

  let [large, plain, made] = ['', '', 0];
  const starts = await inTurn(setting.rounds, {
    decklog: () => timed(async () => (large = await start())),
    git: () =>
      timed(async () =>
        repository.git('worktree', 'add', '-q', (plain = join(server.home, `plain-${(made += 1)}`))),
      ),
  });
  yield {
    work: `A new conversation in ${files.toLocaleString('en')} files`,
    unit: 'ms',
    decklog: median(starts.decklog),
    against: { name: '`git worktree add`', figure: median(starts.git) },
    bound: { atMost: 1.3 },
  };

  // Unlike the tests' git, a person's `git status` refreshes the index.
  const inPlain = (command: string) =>
    timed(async () => repository.sh(`unset GIT_OPTIONAL_LOCKS; ${command}`, plain));
  const edit = () => `echo ${(made += 1)} >> README`;
  const rounds = 4 + setting.rounds;
  const idle = await inTurn(rounds, {
    small: () => turn(small),
    large: () => turn(large),
    status: () => inPlain('git status'),
  });
  const editing = await inTurn(rounds, {
    small: () => turn(small, shell(edit())),
    large: () => turn(large, shell(edit())),
    status: () => inPlain('git status'),
    tree: () => inPlain(`${edit()}; git add -A; git write-tree`),
  });
  const added = (times: typeof idle) => ({
    unit: 'ms',
    decklog: (median(times.large) - median(times.small)) / 2,
  });
  for (const [work, times] of [
    ["… what that size adds to each of a turn's two snapshots", idle],
    ['… when the turn edits a file', editing],
  ] as const)
    yield {
      work,
      ...added(times),
      against: { name: '`git status`', figure: median(times.status) },
      bound: { atMost: 1.3 },
    };
  yield {
    work: "… beside git's own way to a tree",
    ...added(editing),
    against: { name: '`git add -A`, `git write-tree`', figure: median(editing.tree) },
  };
}
