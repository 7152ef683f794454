import { periodOf, quarterOf } from './calendar.js';

const NOW = '2026-03-31T23:30:00Z';

it('ends by default on the day that it is in the time zone, and covers 30', () => {
  expect(periodOf({}, NOW)).toMatchObject({ from: '2026-03-02', to: '2026-03-31', timeZone: 'UTC' });
  expect(periodOf({ timeZone: 'Asia/Tokyo' }, NOW)).toMatchObject({ from: '2026-03-03', to: '2026-04-01' });
});

it.each([
  ['Asia/Kathmandu', '2026-01-10', '2026-01-09T18:15Z', '2026-01-10T18:15Z'],
  ['Pacific/Kiritimati', '2026-01-10', '2026-01-09T10:00Z', '2026-01-10T10:00Z'],
  ['America/New_York', '2025-11-02', '2025-11-02T04:00Z', '2025-11-03T05:00Z'],
  ['America/Santiago', '2024-09-08', '2024-09-08T04:00Z', '2024-09-09T03:00Z'],
])('knows when a day begins and ends in %s on %s', (timeZone, day, start, end) => {
  expect(periodOf({ from: day, to: day, timeZone }, NOW).days).toEqual([
    { day, start: quarterOf(start), end: quarterOf(end) },
  ]);
});

it.each([
  [{ from: '2026-02-30' }, 'from must be a date'],
  [{ to: 'yesterday' }, 'to must be a date'],
  [{ from: '2026-04-01' }, 'from must not be after 2026-03-31'],
  [{ from: '2025-03-30' }, 'at most 366 days, not 367'],
  [{ timeZone: 'Mars/Olympus' }, 'is not a time zone'],
])('refuses %j', (query, words) => {
  expect(() => periodOf(query, NOW)).toThrow(words);
});
