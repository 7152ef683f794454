import Sqlite from 'better-sqlite3';
import fc from 'fast-check';
import { Sql } from '../event-sourcing/projections/sql.js';
import { NO_USAGE, Tallies, type Spent } from './tallies.js';

const id = fc.constantFrom('a', 'b', 'c', 'd', 'e');
const quarter = fc.integer({ min: 0, max: 700 });
const spend = fc.record({
  id,
  quarter,
  actor: fc.constantFrom('x', 'y'),
  cents: fc.integer({ min: 1, max: 99 }),
});
const share = fc.record({ id, viewers: fc.subarray(['ann', 'bob']) });

it('gives what adding up all that the viewer may now see would give', () => {
  const steps = fc.array(fc.oneof(spend, share), { maxLength: 40, size: 'max' });
  const property = fc.property(steps, quarter, quarter, (steps, start, length) => {
    const database = new Sqlite(':memory:').exec(Tallies.SQL);
    const [all, viewersOf] = [[] as Spent[], {}];
    const tallies = new Tallies(new Sql(database), (id) => all.filter((spent) => spent.id === id));
    for (const step of steps) {
      if ('viewers' in step) tallies.setViewers(step.id, (viewersOf[step.id] = step.viewers));
      else {
        const amounts = { ...NO_USAGE, costUsd: step.cents / 100, inputTokens: 100 - step.cents };
        all.push({ ...step, ...amounts, source: 'conversation', model: 'm' });
        tallies.add(all.at(-1));
      }
    }

    const period = { start, end: start + length };
    const seen = all.filter(
      ({ id, quarter }) => viewersOf[id]?.includes('ann') && quarter >= start && quarter < period.end,
    );
    const sum = (measure, isWanted: (spent: Spent) => boolean = () => true) =>
      seen.filter(isWanted).reduce((total, spent) => total + spent[measure], 0);
    expect(tallies.total(['ann'], period).costUsd).toBeCloseTo(sum('costUsd'), 12);
    expect(tallies.spending(['ann'], period).map(({ actor, inputTokens }) => [actor, inputTokens])).toEqual(
      ['x', 'y']
        .map((actor) => [actor, sum('inputTokens', (spent) => spent.actor === actor)])
        .filter(([, tokens]) => tokens),
    );
    for (const measure of ['cents', 'inputTokens']) {
      const most = (ids: string[]) =>
        Math.max(0, ...ids.map((id) => sum(measure, (spent) => spent.id === id)));
      expect(most(tallies.greatest('ann', 'conversation', period, 1))).toBe(most(seen.map(({ id }) => id)));
    }
    database.close();
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});
