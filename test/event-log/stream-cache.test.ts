import { CACHE_IDLE_MS, StreamCache } from '../../libs/event-log/index.js';

afterEach(() => jest.restoreAllMocks());

it('lets go of the streams that are neither live nor used', () => {
  const clock = jest.spyOn(performance, 'now').mockReturnValue(1);
  const cache = new StreamCache<string, object>();
  for (const stream of ['live', 'ended']) cache.set(stream, {}, true);
  for (const stream of ['ended', 'used', 'woken']) cache.set(stream, {});
  cache.set('woken', {}, true);

  clock.mockReturnValue(CACHE_IDLE_MS);
  cache.get('used');
  clock.mockReturnValue(CACHE_IDLE_MS * 1.5);
  cache.set('new', {});

  expect(cache.size).toBe(4);
  expect(['live', 'ended', 'used', 'woken', 'new'].filter((stream) => !cache.get(stream))).toEqual(['ended']);
});
