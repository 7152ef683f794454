import { DecklogClient } from '../../libs/client/index.js';
import { until } from '../../test/support/until.js';
import { inTurn, median, timed, type Comparison } from '../support/figures.js';
import { startDecklog, type Setting } from '../support/setting.js';
import { SyntheticHost } from '../support/synthetic-host.js';

const MESSAGES = 100;
/** Every entry holds all of it but its last word, at every place. */
const SLOW = `"${'x y '.repeat(200)}y"`;

export async function* searches(setting: Setting): AsyncGenerator<Comparison> {
  await using server = await startDecklog(setting);
  await using host = await SyntheticHost.join(server);
  const client = new DecklogClient({ url: server.url, token: server.adminToken });
  const agent = await host.startAgent();
  for (let message = 0; message <= MESSAGES * setting.scale; message += 1) {
    await agent.streamAlone(message === 0 ? 'A needle.' : 'x y '.repeat(10_000));
    agent.endMessage();
  }
  await agent.streamAlone('All is stored.');
  await until(async () => !(await client.search('needle')).indexing);

  const quick = () => timed(() => client.search('needle'));
  const slowMs: number[] = [];
  const beside = async () => {
    let isOver = false;
    const slow = timed(() => client.search(SLOW)).finally(() => (isOver = true));
    const samples: number[] = [];
    while (!isOver) samples.push(await quick());
    slowMs.push(await slow);
    return Math.max(...samples);
  };
  // The first two searches at once start a second thread.
  await beside();
  const rounds = await inTurn(setting.rounds, { alone: quick, beside });
  yield { work: 'A search, alone', unit: 'ms', decklog: median(rounds.alone) };
  yield {
    work: '… the slowest of those made during a slow one',
    unit: 'ms',
    decklog: median(rounds.beside),
    against: { name: 'the slow one', figure: median(slowMs) },
    bound: { atMost: 0.1 },
  };
}
