import { readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import type { WebSocket } from 'ws';
import { until } from '../../test/support/until.js';
import type { SyntheticAgent } from './synthetic-host.js';

export const WORDS_PER_SECOND = 25;
/** English, at about six bytes for a word and its space. */
export const WORDS = readFileSync('docs/security.md', 'utf8')
  .match(/[A-Za-z]+[,.]?/g)!
  .map((word) => `${word} `);

export interface Watched {
  agent: Pick<SyntheticAgent, 'stream' | 'endMessage'>;
  socket: WebSocket;
}

/**
 * One answer from each agent. Words come unevenly, so that no length of the host's window is favoured. A word's delay
 * counts from when it was due, so that a stall of this process cannot hide one of the server's.
 */
export async function speak(all: Watched[], length: number): Promise<{ delays: number[]; bytes: number }> {
  const delays: number[] = [];
  const script = all.flatMap(({ agent, socket }) => {
    let [due, seen] = [Math.random() * 1000, 0];
    const first = Math.floor(Math.random() * WORDS.length);
    const words = Array.from({ length }, (_, index) => ({
      agent,
      text: WORDS[(first + index) % WORDS.length]!,
      due: (due += (Math.random() * 2000) / WORDS_PER_SECOND),
      isLast: index === length - 1,
    }));
    socket.removeAllListeners('message').on('message', (frame) => {
      const { type, content } = JSON.parse(frame.toString()).data;
      if (type !== 'text-delta') return;
      for (let left = content[0].text.length; left > 0; left -= words[seen++]!.text.length)
        delays.push(performance.now() - began - words[seen]!.due);
    });
    return words;
  });
  script.sort((one, other) => one.due - other.due);
  const began = performance.now();
  for (const { agent, text, due, isLast } of script) {
    while (began + due > performance.now()) await delay(1);
    agent.stream(text);
    if (isLast) agent.endMessage();
  }
  const watched = all.filter(({ socket }) => socket.readyState === socket.OPEN);
  await until(() => delays.length === watched.length * length);
  return { delays, bytes: script.reduce((sum, { text }) => sum + text.length, 0) };
}
