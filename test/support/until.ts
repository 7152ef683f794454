import { setTimeout as sleep } from 'node:timers/promises';

const POLL_MS = 10;

/** The first truthy value that `check` gives. The deadline is generous: it only turns a hang into a message. */
export async function until<T>(
  check: () => T | false | null | undefined | Promise<T | false | null | undefined>,
  description = check.toString(),
  timeoutMs = 60_000,
): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const value = await check();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`Waited ${timeoutMs} ms in vain for: ${description}`);
    await sleep(POLL_MS);
  }
}
