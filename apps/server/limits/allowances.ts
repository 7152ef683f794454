import { LRUCache } from 'lru-cache';

/** Whoever is forgotten starts afresh, which is better than a table that strangers can grow without end. */
const REMEMBERED_KEYS = 10_000;

interface Balance {
  left: number;
  at: number;
}

/** A token bucket for each key. It has no timer and no promise, since every request passes one. */
export class Allowances {
  private readonly balances = new LRUCache<string, Balance>({ max: REMEMBERED_KEYS });

  constructor(
    readonly perSecond: number,
    private readonly burst: number,
  ) {}

  /** Takes one, and says whether there was one to take. */
  spend(key: string, now = performance.now()): boolean {
    const balance = this.balanceOf(key, now);
    if (balance.left < 1) return false;
    balance.left -= 1;
    return true;
  }

  isSpent(key: string, now = performance.now()): boolean {
    return this.balanceOf(key, now).left < 1;
  }

  private balanceOf(key: string, now: number): Balance {
    let balance = this.balances.get(key);
    if (!balance) this.balances.set(key, (balance = { left: this.burst, at: now }));
    balance.left = Math.min(this.burst, balance.left + ((now - balance.at) * this.perSecond) / 1000);
    balance.at = now;
    return balance;
  }
}
