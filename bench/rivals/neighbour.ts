// Another program on the same database. It writes at a steady rate until it is told to stop, and answers the rate that it reached.
import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { bareClientLog } from './bare-client-log.js';
import { someLines } from './rival-log.js';

const WRITERS = 50;
const [url, perSecond, perAppend] = [process.argv[2]!, Number(process.argv[3]), Number(process.argv[4])];
const log = bareClientLog(url);
const streams = await Promise.all(Array.from({ length: WRITERS }, () => log.createStream()));

for (process.send!('ready'); ;) {
  await once(process, 'message');
  let isOver = false;
  process.once('message', () => (isOver = true));
  const began = performance.now();
  let begun = 0;
  await Promise.all(
    streams.map(async (stream) => {
      while (!isOver) {
        const waitMs = began + (1000 * begun) / perSecond - performance.now();
        begun += perAppend;
        if (waitMs > 0) await delay(waitMs);
        await stream.append(someLines(perAppend));
      }
    }),
  );
  process.send!((1000 * begun) / (performance.now() - began));
}
