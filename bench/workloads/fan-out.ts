import { once } from 'node:events';
import { WebSocket } from 'ws';
import { someText } from '../rivals/rival-log.js';
import { inTurn, median, timed, type Comparison } from '../support/figures.js';
import { observe, openSocket } from '../support/observer.js';
import { peakRssMb, startServerScript } from '../support/processes.js';
import { startDecklog, type Setting } from '../support/setting.js';
import { SyntheticHost, type SyntheticAgent } from '../support/synthetic-host.js';

const OBSERVERS = 1000;
const DELTAS = 300;
const DELTA = Buffer.from('"type":"text-delta"');

/** Resolves to the deliveries a second, once every socket has had every delta. */
async function deliver(sockets: WebSocket[], send: () => unknown): Promise<number> {
  const arrivals = sockets.map(
    (socket) =>
      new Promise<void>((resolve) => {
        let count = 0;
        socket.on('message', function tally(frame: Buffer) {
          if (!frame.includes(DELTA) || ++count < DELTAS) return;
          socket.off('message', tally);
          resolve();
        });
      }),
  );
  return (1000 * DELTAS * sockets.length) / (await timed(() => Promise.all([send(), ...arrivals])));
}

/** More than the kernel will buffer for one socket, so that a reader who asks for it and reads nothing is truly stalled. */
async function writeLongHistory(agent: SyntheticAgent): Promise<void> {
  for (let message = 0; message < 200; message += 1) {
    await agent.streamAlone(someText(50_000));
    agent.endMessage();
  }
  // An attach is sent the newest page, which is then of a usual size.
  for (let message = 0; message < 50; message += 1) {
    await agent.streamAlone(someText(500));
    agent.endMessage();
  }
}

export async function* fanOut(setting: Setting): AsyncGenerator<Comparison> {
  const readers = OBSERVERS * setting.scale - 1;
  await using server = await startDecklog(setting);
  await using bare = await startServerScript(new URL('../rivals/bare-ws-server.js', import.meta.url));
  await using host = await SyntheticHost.join(server);
  const agent = await host.startAgent();
  await writeLongHistory(agent);

  const ours: WebSocket[] = [];
  const theirs: WebSocket[] = [];
  const openBare = async () => {
    const socket = new WebSocket(bare.url).on('error', () => undefined);
    return once(socket, 'open').then(() => socket);
  };
  while (ours.length < readers) ours.push(await observe(server, agent.conversation));
  while (theirs.length < readers) theirs.push(await openBare());
  let frame = '';
  ours[0]?.on('message', (bytes: Buffer) => bytes.includes(DELTA) && (frame = bytes.toString()));

  const { decklog, ws } = await inTurn(setting.rounds, {
    async decklog() {
      const stalled = await openSocket(server);
      stalled.send(JSON.stringify({ event: 'attach', data: { conversation: agent.conversation, after: 0 } }));
      stalled.pause();
      const rate = await deliver(ours, async () => {
        for (let delta = 0; delta < DELTAS; delta += 1) await agent.streamAlone(someText(16));
      });
      agent.endMessage();
      stalled.terminate();
      return rate;
    },
    async ws() {
      const stalled = await openBare();
      stalled.pause();
      const rate = await deliver(theirs, () => theirs[0]?.send(JSON.stringify({ frame, times: DELTAS })));
      stalled.terminate();
      return rate;
    },
  });
  yield {
    work: `One conversation to ${(readers + 1).toLocaleString('en')} observers, one stalled`,
    unit: 'deliveries/s',
    decklog: median(decklog),
    against: { name: 'bare `ws`', figure: median(ws) },
    bound: { atLeast: 1 },
  };
  yield {
    work: "… the server's peak memory",
    unit: 'MB',
    decklog: peakRssMb(server.pid),
    bound: { atMost: 400 },
  };
  for (const socket of [...ours, ...theirs]) socket.terminate();
}
