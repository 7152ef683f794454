import { Process } from '../../libs/event-sourcing/processes/process.js';

beforeEach(() => jest.useFakeTimers({ now: 0 }));
afterEach(() => jest.useRealTimers());

/** Has one piece of work until that has succeeded. */
function processWith(dueAt: number, run: () => Promise<unknown>) {
  const warn = jest.fn();
  let isDone = false;
  class Once extends Process {
    workOf = (key) => (isDone ? [] : [{ key, dueAt, run: () => run().then(() => (isDone = true)) }]);
  }
  return { process: new Once({ warn }), warn };
}

it('does work when it falls due, however far off that is, and once however often it is woken', async () => {
  const year = 365 * 24 * 3600 * 1000;
  const run = jest.fn(() => new Promise((resolve) => setTimeout(resolve, 10)));
  const { process } = processWith(year, run);
  await process.wake('a');
  await jest.advanceTimersByTimeAsync(year - 1);
  expect(run).not.toHaveBeenCalled();
  await jest.advanceTimersByTimeAsync(1);
  void process.wake('a');
  await jest.advanceTimersByTimeAsync(year);
  expect(run).toHaveBeenCalledTimes(1);
});

it('tries failed work again after a pause, until it is stopped', async () => {
  const run = jest.fn(() => Promise.reject(new Error('away')));
  const { process, warn } = processWith(0, run);
  await process.wake('a');
  await jest.advanceTimersByTimeAsync(1000);
  process.stop();
  await jest.advanceTimersByTimeAsync(10_000);
  expect([run.mock.calls.length, warn.mock.calls.length]).toEqual([3, 3]);
});
