import { InvalidArgumentError } from 'commander';

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const WEEKDAYS = ['sunday', 'monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday'];
const AGE = /^(\d{1,4}) ?([smhdw])$/;
const DATE_AND_TIME = /^(\d{4}-\d\d-\d\d)(?:[t ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(z|[+-]\d\d:?\d\d)?)?$/;

export function startOfTime(text: string): string {
  return spanOf(text, new Date())[0].toISOString();
}

export function endOfTime(text: string): string {
  return spanOf(text, new Date())[1].toISOString();
}

/** The same, but an age such as 30d counts forwards. */
export function expiryOf(text: string): string {
  const now = new Date();
  const end = spanOf(text, now)[1].getTime();
  return new Date(AGE.test(text.trim().toLowerCase()) ? 2 * now.getTime() - end : end).toISOString();
}

/** The first and last instant of what was typed. Without a zone, it is in this machine's. */
export function spanOf(typed: string, now: Date): [Date, Date] {
  const text = typed.trim().toLowerCase();
  const [, count, unit = ''] = AGE.exec(text) ?? [];
  if (count) return instant(now.getTime() - Number(count) * (UNIT_MS[unit] ?? 0));

  const weekday = WEEKDAYS.indexOf(text);
  const daysAgo = weekday >= 0 ? (now.getDay() - weekday + 7) % 7 : ['today', 'yesterday'].indexOf(text);
  if (daysAgo >= 0) return wholeDay(new Date(now.getFullYear(), now.getMonth(), now.getDate() - daysAgo));

  const [, day = '', clock, zone = ''] = DATE_AND_TIME.exec(text) ?? [];
  const time = Date.parse(`${day}T${clock ?? '00:00'}${zone.toUpperCase()}`);
  // `Date` takes the 30th of February for a day in March.
  if (Number.isNaN(time) || !new Date(day).toISOString().startsWith(day)) {
    throw new InvalidArgumentError(
      'Write it as 2026-03-17, "2026-03-17 09:30", 2026-03-17T09:30:00Z, yesterday, tuesday, or 2h for two hours ago.',
    );
  }
  return clock ? instant(time) : wholeDay(new Date(time));
}

function instant(time: number): [Date, Date] {
  return [new Date(time), new Date(time)];
}

function wholeDay(start: Date): [Date, Date] {
  const next = new Date(start.getFullYear(), start.getMonth(), start.getDate() + 1);
  return [start, new Date(next.getTime() - 1)];
}
