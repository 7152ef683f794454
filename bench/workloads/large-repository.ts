import { join } from 'node:path';
import { say } from '../../test/support/scripted-model.js';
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
  const turn = (id: string) =>
    timed(() => client.sendPrompt(id, { text: site.model.prompt(say('Hello.')) }, { wait: 600 }));
  const small = await start();

  const files = FILES * setting.scale;
  const names = Array.from({ length: files }, (_, n) => `src/${Math.floor(n / FILES_PER_FOLDER)}/${n}.txt`);
  repository.write(Object.fromEntries(names.map((name) => [name, `${name}\n`.repeat(20)])));
  for (const args of [
    ['add', '.'],
    ['-c', 'gc.auto=0', 'commit', '-qm', 'Many files'],
    ['repack', '-adq'],
  ])
    repository.git(...args);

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

  const times = await inTurn(3 * setting.rounds, {
    small: () => turn(small),
    large: () => turn(large),
    git: () => timed(async () => repository.git('-C', plain, 'status', '--porcelain')),
  });
  yield {
    work: "… what that size adds to each of a turn's two snapshots",
    unit: 'ms',
    decklog: (median(times.large) - median(times.small)) / 2,
    against: { name: '`git status`', figure: median(times.git) },
    bound: { atMost: 1.3 },
  };
}
