import { once } from 'node:events';
import type { Socket } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { WebSocket } from 'ws';
import { DecklogClient } from '../../libs/client/index.js';
import { inTurn, median, timed, type Comparison } from '../support/figures.js';
import { observe } from '../support/observer.js';
import { cpuMs, startServerScript } from '../support/processes.js';
import { startDecklog, type Setting } from '../support/setting.js';
import { SyntheticHost } from '../support/synthetic-host.js';

const OBSERVERS = 1000;
const PEOPLE = 100;
const AT_ONCE = 50;
/** A crowd is told who has come once a second, and that is part of the cost. */
const SETTLING_MS = 1200;

export async function* crowd(setting: Setting): AsyncGenerator<Comparison> {
  const many = OBSERVERS * setting.scale;
  await using server = await startDecklog(setting);
  await using bare = await startServerScript(new URL('../rivals/bare-ws-server.js', import.meta.url));
  await using host = await SyntheticHost.join(server);
  const admin = new DecklogClient({ url: server.url, token: server.adminToken });
  const people: { actor: string; token: string }[] = [];
  for (let person = 0; person < PEOPLE; person += 1) {
    const actor = `person-${person}`;
    people.push({ actor, token: (await admin.createActor({ id: actor, role: 'member' })).token });
  }

  const attach = async (count: number, atOnce = 1) => {
    const { conversation } = await host.startAgent();
    for (const { actor } of people)
      await admin.createGrant(conversation, {
        actor,
        capabilities: ['observe'],
        expiresAt: '2999-01-01T00:00:00Z',
      });
    const sockets: WebSocket[] = [];
    const cpuBefore = cpuMs(server.pid);
    let begun = 0;
    const arrive = async () => {
      while (begun < count) {
        const adminToken = people[begun++ % PEOPLE]!.token;
        sockets.push(await observe({ url: server.url, adminToken }, conversation));
      }
    };
    const ms = await timed(() => Promise.all(Array.from({ length: atOnce }, arrive)));
    await delay(SETTLING_MS);
    const cpu = cpuMs(server.pid) - cpuBefore;
    const bytesOf = (socket: WebSocket) => (socket as unknown as { _socket: Socket })._socket.bytesRead;
    const bytes = sockets.reduce((sum, socket) => sum + bytesOf(socket), 0);
    for (const socket of sockets) socket.terminate();
    await admin.updateConversation(conversation, { archived: true });
    await delay(SETTLING_MS);
    return { ms, cpu, bytes };
  };
  const rounds = await inTurn(setting.rounds, {
    few: () => attach(many / 10),
    all: () => attach(many),
    together: () => attach(many, AT_ONCE),
    async ws() {
      const sockets: WebSocket[] = [];
      const ms = await timed(async () => {
        while (sockets.length < many) {
          sockets.push(new WebSocket(bare.url));
          await once(sockets.at(-1)!, 'open');
        }
      });
      for (const socket of sockets) socket.terminate();
      return { ms, cpu: 0, bytes: 0 };
    },
  });
  const of = (name: keyof typeof rounds, figure: 'ms' | 'cpu' | 'bytes') =>
    median(rounds[name].map((round) => round[figure]));
  const work = `Attaching ${many.toLocaleString('en')} observers of ${PEOPLE} people, one after another`;
  yield { work, unit: 'ms', decklog: of('all', 'ms'), bound: { atMost: 2000 } };
  yield {
    work: '… beside opening as many sockets',
    unit: 'ms',
    decklog: of('all', 'ms'),
    against: { name: 'bare `ws`', figure: of('ws', 'ms') },
  };
  yield {
    work: `… ${AT_ONCE} at a time`,
    unit: 'ms',
    decklog: of('together', 'ms'),
    bound: { atMost: 2000 },
  };
  for (const [figure, name, unit] of [
    ['ms', 'time', 'ms'],
    ['cpu', 'server CPU', 'ms'],
    ['bytes', 'traffic', 'bytes'],
  ] as const)
    yield {
      work: `… ${name} for each`,
      unit,
      decklog: of('all', figure) / many,
      against: { name: `of ${many / 10}`, figure: of('few', figure) / (many / 10) },
      bound: { atMost: 1.2 },
    };
}
