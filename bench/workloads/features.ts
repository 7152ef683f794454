import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { launchChromium } from '../../test/cockpit/chromium.js';
import { Gitea, GITEA } from '../../test/support/gitea.js';
import { bareTurn, WITH_AGENTS } from '../features/agents.js';
import { WITH_CHANGES } from '../features/changes.js';
import { WITH_CONVERSATIONS } from '../features/conversations.js';
import type { Feature, Scene, Ways } from '../features/feature.js';
import { openInterfaces } from '../features/interfaces.js';
import { WITH_PEOPLE } from '../features/people.js';
import { WITH_RECORDS } from '../features/records.js';
import { LARGE, SMALL, startSite, type Site, type Size } from '../features/site.js';
import { WITH_WORK } from '../features/work.js';
import { median, rounded, timed } from '../support/figures.js';
import { startServerScript } from '../support/processes.js';
import type { Setting } from '../support/setting.js';

const FEATURES = {
  ...WITH_CONVERSATIONS,
  ...WITH_AGENTS,
  ...WITH_CHANGES,
  ...WITH_WORK,
  ...WITH_PEOPLE,
  ...WITH_RECORDS,
};
const COLUMNS: Record<string, (keyof Ways)[]> = {
  Command: ['command'],
  '`attach`': ['terminal'],
  HTTP: ['http'],
  WebSocket: ['socket', 'session'],
  MCP: ['mcp'],
  'A screen': ['cockpit'],
  'A button': ['press'],
};
/** A round repeats what is quick, so that one cold call does not decide its figure. */
const [ROUND_MS, USES_IN_ROUND] = [200, 5];
const WRITE_EVERY_MS = 50;

type Interfaces = Awaited<ReturnType<typeof openInterfaces>>;

/** What the work takes with plain tools, and with the harness alone. */
async function ownWorkMs({ plain, bare, startsAgent }: Feature, scene: Scene): Promise<number> {
  const { repository, twin } = scene;
  let ms = 0;
  if (plain) {
    const folder = scene.fresh();
    repository.sh(`git worktree add -q --detach ${folder} && cd ${folder} && ${scene.edit()}`, twin);
    ms += await timed(async () => repository.sh(`{ ${plain(scene)}; } > /dev/null`, folder));
    repository.sh(`rm -rf ${folder} ${folder}-new && git worktree prune`, twin);
  }
  return ms + ((await bare?.(scene)) ?? 0) + (startsAgent ? await bareTurn(scene) : 0);
}

/** Notes how long each of another person's writes takes, until it is disposed of. */
function writeMeanwhile({ client }: Site, waits: number[]): AsyncDisposable {
  let isOver = false;
  const writing = (async () => {
    for (; !isOver; await sleep(WRITE_EVERY_MS))
      waits.push(await timed(() => client.updateActor('bystander', { name: `At ${performance.now()}` })));
  })();
  return { [Symbol.asyncDispose]: () => ((isOver = true), writing) };
}

async function cellsOf(feature: Feature, site: Site, through: Interfaces, rounds: number): Promise<string[]> {
  const [cells, ownWork, waits]: [string[], number[], number[]] = [[], [], []];
  for (const ways of Object.values(COLUMNS)) {
    const way = ways.find((one) => feature[one]);
    const [times, floors]: number[][] = [[], []];
    for (let round = 0; way && round < rounds; round += 1) {
      const end = performance.now() + ROUND_MS;
      for (let uses = 0; uses < USES_IN_ROUND && performance.now() < end; uses += 1) {
        const scene = { ...site, id: (await feature.given?.(site)) ?? '' };
        if (ownWork.length <= round) ownWork.push(await ownWorkMs(feature, scene));
        const writing = feature.isHeavy && writeMeanwhile(site, waits);
        const { ms, floor } = await through[way](feature, scene).finally(writing?.[Symbol.asyncDispose]);
        await feature.after?.(scene);
        times.push(ms);
        floors.push(await floor());
      }
    }
    const ratio = median(times) / (median(floors) + median(ownWork));
    cells.push(way ? `${rounded(median(times), 2)} (${rounded(ratio, 2)}×)` : '');
  }
  return [...cells, feature.isHeavy ? rounded(Math.max(...waits), 2) : ''];
}

async function rowOf(feature: Feature, sites: [Site, Interfaces][], rounds: number): Promise<string> {
  const bySize: string[][] = [];
  for (const [site, through] of sites) bySize.push(await cellsOf(feature, site, through, rounds));
  return bySize[0].map((cell, column) => cell && `${cell} / ${bySize[1][column]}`).join(' | ');
}

function failure(error: unknown): string {
  console.error(error);
  process.exitCode = 1;
  return '**failed**';
}

export async function* features(setting: Setting): AsyncGenerator<string> {
  const scaled = Object.entries(LARGE).map(([name, count]) => [name, Math.ceil(count * setting.scale)]);
  await using gitea = existsSync(GITEA) ? new Gitea() : undefined;
  await gitea?.start();
  const sizes = [SMALL, Object.fromEntries(scaled) as Size];
  const started = await Promise.all(sizes.map((size) => startSite(setting, size, gitea)));
  await using small = started[0];
  await using large = started[1];
  await using bare = await startServerScript(new URL('../rivals/bare-everything.js', import.meta.url));
  await using browser = await launchChromium();
  const sites: [Site, Interfaces][] = [];
  for (const site of [small, large]) {
    await site.client.createActor({ id: 'bystander', role: 'member' });
    sites.push([site, await openInterfaces(site, browser, bare.url)]);
  }

  const heads = ['Feature', ...Object.keys(COLUMNS), 'Longest wait of a write'];
  yield '\nEach cell is small / large: milliseconds, and in brackets the ratio to the floor.\n';
  yield `| ${heads.join(' | ')} |\n|${' --- |'.repeat(heads.length)}`;
  for (const [name, feature] of Object.entries(FEATURES)) {
    if (setting.only?.test(name) === false) continue;
    const lacking = feature.needs?.(small);
    // A row that fails is no reason to lose the minutes that the others take.
    const row = lacking ? `It needs ${lacking}.` : rowOf(feature, sites, setting.rounds).catch(failure);
    yield `| ${name} | ${await row} |`;
  }
}
