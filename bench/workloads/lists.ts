import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { DecklogClient } from '../../libs/client/index.js';
import type { Usage } from '../../libs/contracts/index.js';
import { NEVER } from '../../libs/conversations/domain/access/grants.js';
import { EMPTY_CHAIN, openEventLog, seal, type StoredEvent } from '../../libs/event-log/index.js';
import type { ServerProcess } from '../../test/support/server-process.js';
import { inTurn, median, timed, type Comparison } from '../support/figures.js';
import { call } from '../support/http.js';
import { openSocket } from '../support/observer.js';
import { startDecklog, type Setting } from '../support/setting.js';
import { SyntheticHost } from '../support/synthetic-host.js';

const FEW = 100;
const MANY = 10_000;
/** A server projects them before it listens, and is not given long for that. */
const COPIES_PER_START = 2500;
/** So many of the oldest are shared with the member `rare`, and all with `busy`. */
const RARE_GRANTS = 10;
const MODELS = 20;
const SPENDING_MS = 28 * 24 * 3_600_000;
const REQUESTS_PER_ROUND = 15;
const UUID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g;
const ROUTES = {
  'Conversations, a page': 'conversations',
  'Conversations, found by title': 'conversations?order=activity&q=flaky',
  'Executions, a page': 'executions?limit=100',
  'The inbox, a page': 'attention',
  'A search': 'search?q=fixed',
  'Usage, totals': 'usage?top=0',
  'Usage, with the top 100': 'usage?top=100',
  'The audit log, a page': 'audit/log',
};
const OF_MEMBERS = [
  'Conversations, a page',
  'Executions, a page',
  'A search',
  'Usage, with the top 100',
] as const;
const COMMANDS = ['ls', 'inbox', 'search fixed', 'usage', 'audit log'];

interface Site {
  server: ServerProcess;
  tokens: Record<string, string>;
}

/**
 * One conversation has a turn and is stopped. The others are copies of it, written straight to the log, each with its
 * own cost, model and time of spending.
 */
async function fill(server: ServerProcess, conversations: number): Promise<Site> {
  const client = new DecklogClient({ url: server.url, token: server.adminToken });
  const host = await SyntheticHost.join(server);
  const agent = await host.startAgent();
  await client.updateConversation(agent.conversation, { title: 'Mend the flaky test' });
  await agent.streamAlone('It is fixed.');
  await agent.endTurn();
  const tokens: Site['tokens'] = { admin: server.adminToken };
  for (const actor of ['busy', 'rare']) {
    tokens[actor] = (await client.createActor({ id: actor, role: 'member' })).token;
    await client.createGrant(agent.conversation, { actor, capabilities: ['observe'], expiresAt: NEVER });
  }
  await host.leave();
  await server.stop();

  const location = { eventStoreUrl: server.eventStoreUrl, file: join(server.data, 'store/log.db') };
  let log = await openEventLog(location);
  const events: StoredEvent[] = [];
  for await (const event of log.read(`conversation-${agent.conversation}`)) events.push(event);
  const json = JSON.stringify(events);
  const copy = (number: number): Promise<unknown> => {
    const ids = new Map([[host.id as string, host.id as string]]);
    const renamed = (id: string) => ids.get(id) ?? ids.set(id, randomUUID()).get(id)!;
    const stream = `conversation-${renamed(agent.conversation)}`;
    const copies: StoredEvent[] = JSON.parse(
      json.replace(UUID, renamed).replace('"rare"', number < RARE_GRANTS ? '$&' : '"other"'),
    );
    const [sealed, decision] = [[], []] as [ReturnType<typeof seal>['events'], Parameters<typeof seal>[2]];
    let head = EMPTY_CHAIN;
    for (const { type, data, metadata } of copies) {
      if (type === 'usage-measured') {
        const spent = data as { model: string; usage: Usage };
        [spent.model, spent.usage.costUsd] = [`model-${number % MODELS}`, Math.random()];
        metadata.at = new Date(Date.now() - SPENDING_MS * (1 - number / conversations)).toISOString();
      }
      decision.push({ type, data, schemaVersion: metadata.schemaVersion });
      if (!metadata.last) continue;
      const next = seal(stream, head, decision.splice(0), metadata);
      sealed.push(...next.events);
      head = next.head;
    }
    return log.append(stream, EMPTY_CHAIN.revision, sealed);
  };
  for (let made = 1; made < conversations; made += COPIES_PER_START) {
    if (made > 1) log = await server.stop().then(() => openEventLog(location));
    await Promise.all(
      Array.from({ length: Math.min(COPIES_PER_START, conversations - made) }, (_, index) =>
        copy(made + index),
      ),
    );
    await log.close();
    await server.restart();
  }
  while ((await client.search('fixed')).indexing);
  // No state is in memory, as on any day after the one on which they were written.
  await server.restart();
  assert.equal((await client.getUsageReport({ top: 0 })).total.inputTokens, 1000 * conversations);
  return { server, tokens };
}

function get({ server: { url }, tokens }: Site, route: string, actor = 'admin'): Promise<string> {
  return call('GET', `${url}/api/v1/${route}`, { authorization: `Bearer ${tokens[actor]}` });
}

/** What the cockpit asks for as it opens. */
async function bytesOfLiveList(site: Site): Promise<number> {
  const page = await get(site, 'conversations?order=activity&limit=100');
  let bytes = page.length + (await get(site, 'conversations?order=activity&limit=100&running=true')).length;
  const socket = await openSocket(site.server);
  socket.send(
    JSON.stringify({
      event: 'subscribe',
      data: { projection: 'catalogue', after: JSON.parse(page).position },
    }),
  );
  socket.send(JSON.stringify({ event: 'ping', data: {} }));
  socket.on('message', (frame: Buffer) => {
    bytes += frame.length;
    if (frame.includes('"event":"pong"')) socket.close();
  });
  await once(socket, 'close');
  return bytes;
}

export async function* lists(setting: Setting): AsyncGenerator<Comparison> {
  const many = MANY * setting.scale;
  await using small = await startDecklog(setting);
  await using large = await startDecklog(setting);
  const [few, all] = await Promise.all([fill(small, FEW), fill(large, many)]);
  const compare = async (
    work: string,
    unit: string,
    rounds: number,
    measure: (site: Site) => Promise<number>,
  ) => {
    const figures = await inTurn(rounds, { few: () => measure(few), all: () => measure(all) });
    return {
      work: `${work}, at ${many.toLocaleString('en')} conversations`,
      unit,
      decklog: median(figures.all),
      against: { name: `at ${FEW}`, figure: median(figures.few) },
      bound: { atMost: 1.5 },
    };
  };
  yield compare("The cockpit's live list", 'bytes', 1, bytesOfLiveList);
  const request = (work: string, route: string, actor?: string) =>
    compare(work, 'ms', REQUESTS_PER_ROUND * setting.rounds, (site) => timed(() => get(site, route, actor)));
  for (const [work, route] of Object.entries(ROUTES)) yield request(work, route);
  for (const [actor, grants] of Object.entries({ busy: 'all', rare: RARE_GRANTS }))
    for (const work of OF_MEMBERS)
      yield request(`${work}, for a member who sees ${grants}`, ROUTES[work], actor);
  for (const command of COMMANDS)
    yield compare(`\`decklog ${command}\``, 'ms', setting.rounds, ({ server: { url, adminToken, home } }) =>
      timed(() =>
        promisify(execFile)(process.execPath, ['dist/apps/cli/main.js', ...command.split(' ')], {
          env: { HOME: home, DECKLOG_URL: url, DECKLOG_TOKEN: adminToken },
          maxBuffer: Infinity,
        }),
      ),
    );
}
