import fc from 'fast-check';
import { Subject } from 'rxjs';
import { LiveFeed } from '../../libs/event-sourcing/index.js';

function reader() {
  const changes = new Subject<number>();
  const received: number[] = [];
  let published = 0;
  let backlogReads = 0;
  let stall: Promise<void> | undefined;
  let resume = () => {};
  const feed = new LiveFeed(changes, {
    readBacklog: () => (received.length < published ? ((backlogReads += 1), received.length + 1) : undefined),
    deliver: async (change) => {
      received.push(change);
      await stall;
    },
    onFault: (error) => {
      throw error;
    },
  });
  return {
    feed,
    received,
    expected: () => Array.from({ length: published }, (_, index) => index + 1),
    backlogReads: () => backlogReads,
    publish(count: number) {
      for (let left = count; left > 0; left -= 1) changes.next((published += 1));
    },
    stall: () => void (stall ??= new Promise((resolve) => (resume = resolve))),
    resume() {
      resume();
      stall = undefined;
    },
  };
}

it('gives every change once and in order, however the reader stalls', async () => {
  const step = fc.oneof(fc.integer({ min: 1, max: 400 }), fc.constantFrom('stall', 'resume', 'tick'));
  const property = fc.asyncProperty(fc.array(step, { maxLength: 20 }), async (steps) => {
    const one = reader();
    for (const next of steps) {
      if (typeof next === 'number') one.publish(next);
      else if (next === 'tick') await Promise.resolve();
      else one[next]();
    }
    one.resume();
    await one.feed.flush();
    expect(one.received).toEqual(one.expected());
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

it('serves a reader that keeps up from memory, and one that does not from the backlog', async () => {
  const one = reader();
  await one.feed.flush();
  one.publish(100);
  await one.feed.flush();
  expect(one.backlogReads()).toBe(0);
  one.publish(10_000);
  await one.feed.flush();
  expect(one.backlogReads()).toBe(10_000);
});

it('sends nothing once closed, and lets a flush end', async () => {
  const one = reader();
  await one.feed.flush();
  one.stall();
  one.publish(3);
  const flushed = one.feed.flush();
  await Promise.resolve();
  one.feed.close();
  await flushed;
  one.resume();
  await one.feed.flush();
  expect(one.received).toEqual([1]);
});
