import { randomFillSync } from 'node:crypto';

const SALT_BYTES = 16;
/** A call for random bytes costs more than both of an event's hashes, so one call serves many events. */
const pool = Buffer.alloc(256 * SALT_BYTES);
let used = pool.length;

export function newSalt(): string {
  if (used === pool.length) {
    randomFillSync(pool);
    used = 0;
  }
  used += SALT_BYTES;
  return pool.toString('base64url', used - SALT_BYTES, used);
}
