import { performance } from 'node:perf_hooks';
import { busyMoments } from '../../libs/search/searcher.js';

afterEach(() => {
  jest.restoreAllMocks();
  jest.useRealTimers();
});

it('tells of the windows in which the thread was busy, and of no others', () => {
  jest.useFakeTimers();
  const spent = { active: 0, idle: 0 };
  jest.spyOn(performance, 'eventLoopUtilization').mockImplementation((later, earlier) => {
    if (!earlier) return { ...spent };
    const [active, idle] = [later.active - earlier.active, later.idle - earlier.idle];
    return { utilization: active / (active + idle) };
  });
  const told = [];
  const subscription = busyMoments().subscribe(() => told.push(spent.active));
  for (const active of [0, 100, 240, 10, 250]) {
    Object.assign(spent, { active: spent.active + active, idle: spent.idle + 250 - active });
    jest.advanceTimersByTime(250);
  }
  subscription.unsubscribe();
  expect(told).toEqual([340, 600]);
});
