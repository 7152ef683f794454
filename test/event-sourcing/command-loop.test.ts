import { LogUnavailable } from '../../libs/event-log/index.js';
import { CommandLoop } from '../../libs/event-sourcing/index.js';
import { add, eventsOf, noSnapshots, metadata, tallies, useLog, type Added } from './tally.js';

const context = useLog();
const newLoop = (kind = tallies) => new CommandLoop(context.log, kind, noSnapshots);
const stored = async () => (await eventsOf(context.log, 'tally-a')).map(({ data }) => (data as Added).amount);
const padded = (amount: number, kibibytes: number) => (): Added[] => [
  { type: 'added', amount, padding: 'x'.repeat(kibibytes * 1024) },
];

it('stores a decision with its metadata, and marks its last event', async () => {
  await newLoop().execute('a', metadata, add(1, 2));
  expect((await eventsOf(context.log, 'tally-a')).map(({ metadata }) => metadata)).toMatchObject([
    { ...metadata, schemaVersion: 1, last: false },
    { ...metadata, schemaVersion: 1, last: true },
  ]);
});

it('puts waiting commands in one append, each decided on the one before', async () => {
  const append = jest.spyOn(context.log, 'append');
  const loop = newLoop();
  const next = (amounts: number[]) => add(amounts.length)();
  await Promise.all(Array.from({ length: 20 }, () => loop.execute('a', metadata, next)));
  expect(await stored()).toEqual([...Array(20).keys()]);
  expect(append).toHaveBeenCalledTimes(1);
});

it('decides again when another server wrote first', async () => {
  const loops = [newLoop(), newLoop(), newLoop()];
  await Promise.all(
    loops.map(async (loop) => {
      for (let turn = 0; turn < 10; turn += 1)
        await loop.execute('a', metadata, (amounts) => add(amounts.length)());
    }),
  );
  expect(await stored()).toEqual([...Array(30).keys()]);
});

it('does not refuse on a state that another server has moved on from', async () => {
  const [here, there] = [newLoop(), newLoop()];
  await here.execute('a', metadata, add(1));
  await there.execute('a', metadata, add(2));
  await here.execute('a', metadata, (amounts) => {
    if (!amounts.includes(2)) throw new Error('refused');
    return add(3)();
  });
  expect(await stored()).toEqual([1, 2, 3]);
});

it('fails only the command that is refused or too large, and splits what does not fit one append', async () => {
  const loop = newLoop();
  const refuse = () => {
    throw new Error('refused');
  };
  const outcomes = await Promise.allSettled(
    [padded(1, 500), refuse, padded(2, 901), padded(3, 500)].map((decide) =>
      loop.execute('a', metadata, decide),
    ),
  );
  expect(outcomes).toMatchObject([
    { status: 'fulfilled' },
    { reason: { message: 'refused' } },
    { reason: { code: 'too_large' } },
    { status: 'fulfilled' },
  ]);
  expect(await stored()).toEqual([1, 3]);
});

it('fails the whole line in an outage, and learns afterwards that the append was stored', async () => {
  const loop = newLoop();
  const append = context.log.append.bind(context.log);
  jest.spyOn(context.log, 'append').mockImplementationOnce(async (...args) => {
    await append(...args);
    throw new LogUnavailable('The answer was lost.', 'Try again.');
  });
  const outcomes = await Promise.allSettled([
    loop.execute('a', metadata, padded(1, 500)),
    loop.execute('a', metadata, padded(2, 500)),
  ]);
  expect(outcomes).toMatchObject([{ reason: { code: 'unavailable' } }, { reason: { code: 'unavailable' } }]);
  expect((await loop.execute('a', metadata, add(3))).state).toEqual([1, 3]);
});

it('shows a command with lookups only a state that is in the log', async () => {
  const loop = newLoop();
  void loop.execute('a', metadata, add(1));
  const { state } = await loop.executeWithLookups('a', metadata, async ({ state }) => {
    expect(await stored()).toEqual(state);
    return add(2)();
  });
  expect(state).toEqual([1, 2]);
});

it('starts from a snapshot, and reads only what follows it', async () => {
  const snapshot = await newLoop().execute('a', metadata, add(1, 2));
  await newLoop().execute('a', metadata, add(3));
  const loop = new CommandLoop(context.log, tallies, { latest: () => ({ ...snapshot, state: [12] }) });
  expect((await loop.execute('a', metadata, add(4))).state).toEqual([12, 3, 4]);
});

it('upcasts old events on read, and refuses those of a newer version', async () => {
  const inTenths = {
    ...tallies,
    upcasters: { added: [(data: object) => ({ amount: (data as Added).amount * 10 })] },
  };
  await newLoop().execute('a', metadata, add(1));
  await newLoop(inTenths).execute('a', metadata, add(20));
  expect((await newLoop(inTenths).execute('a', metadata, add())).state).toEqual([10, 20]);
  await expect(newLoop().execute('a', metadata, add(3))).rejects.toThrow(
    'Revision 1 of stream tally-a was written by a newer Decklog',
  );
});
