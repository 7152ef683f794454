import { getEventListeners } from 'node:events';
import { withAnySignal } from './outages.js';

it('passes on the reason of a signal that aborts before the work, or during it', async () => {
  const [idle, stop] = [new AbortController(), new AbortController()];
  const reasonAfter = (step: () => void) =>
    withAnySignal([idle.signal, stop.signal], (signal) => {
      step();
      return Promise.resolve(signal.reason);
    });
  expect(await reasonAfter(() => undefined)).toBeUndefined();
  expect(await reasonAfter(() => stop.abort('stopped'))).toBe('stopped');
  expect(await reasonAfter(() => undefined)).toBe('stopped');
});

it('leaves nothing on a signal that outlives the work', async () => {
  const { signal } = new AbortController();
  await expect(withAnySignal([signal], () => Promise.reject(new Error('failed')))).rejects.toThrow('failed');
  expect(getEventListeners(signal, 'abort')).toEqual([]);
});
