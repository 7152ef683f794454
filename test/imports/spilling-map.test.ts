import { SpillingMap } from '../../libs/agent-host/history/branches.js';

it('gives the latest value of a key, whether it is held or was spilled', () => {
  const map = new SpillingMap(1000);
  const keys = Array.from({ length: 100 }, (_, n) => `row-${n}`);
  for (const round of [1, 2]) for (const key of keys) map.set(key, { key, round });
  expect(keys.map((key) => map.get(key))).toEqual(keys.map((key) => ({ key, round: 2 })));
  expect(map.get('row-100')).toBeUndefined();
  expect(map['held'].size).toBeLessThan(10);
  map.close();
});
