import { spanOf } from './typed-time.js';

const thursday = new Date(2026, 2, 19, 15, 0);
const tuesday = [new Date(2026, 2, 17), new Date(2026, 2, 17, 23, 59, 59, 999)];
const instant = (time) => [time, time];

it.each([
  ['2026-03-17', tuesday],
  [' Tuesday ', tuesday],
  ['yesterday', [new Date(2026, 2, 18), new Date(2026, 2, 18, 23, 59, 59, 999)]],
  ['2026-03-17 09:30', instant(new Date(2026, 2, 17, 9, 30))],
  ['2026-03-17T09:30:01.5+02:00', instant(new Date('2026-03-17T07:30:01.500Z'))],
  ['2h', instant(new Date(2026, 2, 19, 13, 0))],
])('reads %s', (text, span) => {
  expect(spanOf(text, thursday)).toEqual(span);
});

it.each(['', '03/04/2026', '2026-02-30', '2026-03-17 25:00', '2026'])('does not guess at "%s"', (text) => {
  expect(() => spanOf(text, thursday)).toThrow('Write it as');
});
