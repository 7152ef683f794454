import type { Socket } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import type { WebSocket } from 'ws';
import { DecklogClient } from '../../libs/client/index.js';
import { inTurn, median, timed, type Comparison } from '../support/figures.js';
import { observe } from '../support/observer.js';
import { cpuMs, startStoringScript } from '../support/processes.js';
import { startDecklog, type Setting } from '../support/setting.js';
import { SyntheticHost } from '../support/synthetic-host.js';

const OBSERVERS = 1000;
const PEOPLE = 100;
/** A crowd is told who has come once a second, and that is part of the cost. */
const SETTLING_MS = 1200;

export async function* crowd(setting: Setting): AsyncGenerator<Comparison> {
  const many = OBSERVERS * setting.scale;
  await using server = await startDecklog(setting);
  await using bare = await startStoringScript(new URL('../rivals/bare-attach-server.js', import.meta.url));
  await using host = await SyntheticHost.join(server);
  const admin = new DecklogClient({ url: server.url, token: server.adminToken });
  const people: { actor: string; token: string }[] = [];
  for (let person = 0; person < PEOPLE; person += 1) {
    const actor = `person-${person}`;
    people.push({ actor, token: (await admin.createActor({ id: actor, role: 'member' })).token });
  }

  const arrive = async (
    { url, pid }: typeof bare | typeof server,
    conversation: string,
    count: number,
    atOnce: number,
  ) => {
    const sockets: WebSocket[] = [];
    const [cpuBefore, clientBefore] = [cpuMs(pid), cpuMs(process.pid)];
    let begun = 0;
    const inLine = async () => {
      while (begun < count)
        sockets.push(await observe({ url, adminToken: people[begun++ % PEOPLE]!.token }, conversation));
    };
    const ms = await timed(() => Promise.all(Array.from({ length: atOnce }, inLine)));
    const client = cpuMs(process.pid) - clientBefore;
    await delay(SETTLING_MS);
    const cpu = cpuMs(pid) - cpuBefore;
    const bytesOf = (socket: WebSocket) => (socket as unknown as { _socket: Socket })._socket.bytesRead;
    const bytes = sockets.reduce((sum, socket) => sum + bytesOf(socket), 0);
    for (const socket of sockets) socket.terminate();
    return { ms, cpu, client, bytes };
  };
  const attach = async (count: number, atOnce = 1) => {
    const { conversation } = await host.startAgent();
    for (const { actor } of people)
      await admin.createGrant(conversation, {
        actor,
        capabilities: ['observe'],
        expiresAt: '2999-01-01T00:00:00Z',
      });
    const figures = await arrive(server, conversation, count, atOnce);
    await admin.updateConversation(conversation, { archived: true });
    await delay(SETTLING_MS);
    return figures;
  };

  const rounds = await inTurn(setting.rounds, {
    few: () => attach(many / 10),
    all: () => attach(many),
    bareAll: () => arrive(bare, '', many, 1),
    together: () => attach(many, many),
    bareTogether: () => arrive(bare, '', many, many),
  });
  const of = (name: keyof typeof rounds, figure: 'ms' | 'cpu' | 'client' | 'bytes') =>
    median(rounds[name].map((round) => round[figure]));
  for (const [way, name, floor] of [
    ['all at once', 'together', 'bareTogether'],
    ['one after another', 'all', 'bareAll'],
  ] as const) {
    const [unit, decklog] = ['ms', of(name, 'ms')];
    const work = `Attaching ${many.toLocaleString('en')} observers of ${PEOPLE} people, ${way}`;
    yield { work, unit, decklog, bound: { atMost: 2000 } };
    yield {
      work: '… beside the floor',
      unit,
      decklog,
      against: { name: 'bare `ws` and SQLite', figure: of(floor, 'ms') },
    };
    yield {
      work: '… server CPU',
      unit,
      decklog: of(name, 'cpu'),
      against: { name: 'the clients', figure: of(name, 'client') },
    };
  }
  for (const [figure, name, unit] of [
    ['ms', 'time', 'ms'],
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
