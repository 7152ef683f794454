import { LRUCache } from 'lru-cache';

export const CACHED_STREAMS = 10_000;
export const CACHE_IDLE_MS = 30_000;
const SWEEP_MS = 10_000;

/**
 * Has room for every stream of a busy server, and lets go of those that nobody uses, since most streams end. It is
 * swept as it is written to, so it needs no timer and no closing.
 */
export class StreamCache<Key extends string | number, Value extends object> {
  private readonly entries = new LRUCache<Key, Value>({
    // With `max`, every kind of stream would take the memory for all of them at once.
    maxSize: CACHED_STREAMS,
    sizeCalculation: () => 1,
    ttl: CACHE_IDLE_MS,
    ttlResolution: 0,
    updateAgeOnGet: true,
  });
  private sweptAt = 0;

  get(key: Key): Value | undefined {
    return this.entries.get(key);
  }

  /** One that is live stays for as long as there is room, used or not. */
  set(key: Key, value: Value, isLive = false): void {
    this.entries.set(key, value, { ttl: isLive ? 0 : CACHE_IDLE_MS });
    const now = performance.now();
    if (now - this.sweptAt < SWEEP_MS) return;
    this.sweptAt = now;
    this.entries.purgeStale();
  }

  delete(key: Key): void {
    this.entries.delete(key);
  }

  clear(): void {
    this.entries.clear();
  }

  get size(): number {
    return this.entries.size;
  }
}
