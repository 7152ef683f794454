import { DecklogError } from '../contracts/index.js';
import type { UsageQuery } from '../contracts/usage-report.js';

/** Every time zone's midnight falls on a quarter of an hour, so sums by quarter give exact days in any of them. */
const QUARTER_MS = 15 * 60_000;
const QUARTERS_A_DAY = 96;
const DAY_MS = QUARTER_MS * QUARTERS_A_DAY;
const DEFAULT_DAYS = 30;
const MAX_DAYS = 366;

/** The quarters from `start` up to, but not including, `end`. */
export interface Quarters {
  start: number;
  end: number;
}

interface Day extends Quarters {
  day: string;
}

export interface Period extends Required<UsageQuery> {
  days: Day[];
}

export function quarterOf(time: string): number {
  return Math.floor(Date.parse(time) / QUARTER_MS);
}

export function startOf(quarter: number): string {
  return new Date(quarter * QUARTER_MS).toISOString();
}

/** Totals are kept for spans of so many quarters, longest first, so that any period is the sum of a few. */
const SPAN_LENGTHS = [256, 16, 1];
/** No quarter comes this late, so a span's length and its first quarter fit in one number. */
const QUARTERS = 1e9;

export function spansHolding(quarter: number): number[] {
  return SPAN_LENGTHS.map((length) => length * QUARTERS + quarter - (quarter % length));
}

export function spansOf({ start, end }: Quarters): number[] {
  const spans: number[] = [];
  for (let quarter = start, length; quarter < end; quarter += length) {
    length = SPAN_LENGTHS.find((one) => quarter % one === 0 && quarter + one <= end) ?? 1;
    spans.push(length * QUARTERS + quarter);
  }
  return spans;
}

export function periodOf({ from, to, timeZone = 'UTC' }: UsageQuery, now: string): Period {
  const dayAt = calendarOf(timeZone);
  const last = to === undefined ? dayAt(quarterOf(now)) : parseDay('to', to);
  const first = from === undefined ? last - DEFAULT_DAYS + 1 : parseDay('from', from);
  const length = last - first + 1;
  if (length < 1) throw new DecklogError('invalid_input', `from must not be after ${nameOf(last)}.`);
  if (length > MAX_DAYS)
    throw new DecklogError('invalid_input', `A report covers at most ${MAX_DAYS} days, not ${length}.`);

  const days: Day[] = [];
  for (let day = first; day <= last; day += 1) {
    const start = days.at(-1)?.end ?? firstQuarterOf(day, dayAt);
    days.push({ day: nameOf(day), start, end: firstQuarterOf(day + 1, dayAt) });
  }
  return { from: nameOf(first), to: nameOf(last), timeZone, days };
}

/** Says which day a quarter lies in, counted from 1970-01-01. */
function calendarOf(timeZone: string): (quarter: number) => number {
  try {
    // Swedish dates are written as ISO 8601's are.
    const dates = new Intl.DateTimeFormat('sv', { timeZone });
    return (quarter) => Date.parse(dates.format(quarter * QUARTER_MS)) / DAY_MS;
  } catch {
    throw new DecklogError('invalid_input', `"${timeZone}" is not a time zone, as Europe/Berlin is.`);
  }
}

/** A search, since a change of the clocks can skip midnight itself. */
function firstQuarterOf(day: number, dayAt: (quarter: number) => number): number {
  let [before, within] = [(day - 1) * QUARTERS_A_DAY, (day + 1) * QUARTERS_A_DAY];
  while (within - before > 1) {
    const middle = Math.floor((before + within) / 2);
    if (dayAt(middle) < day) before = middle;
    else within = middle;
  }
  return within;
}

function parseDay(field: string, text: string): number {
  const day = /^2\d{3}-\d\d-\d\d$/.test(text) ? Date.parse(text) / DAY_MS : NaN;
  // Date.parse takes 30 February for a day in March.
  if (Number.isNaN(day) || nameOf(day) !== text)
    throw new DecklogError('invalid_input', `${field} must be a date such as 2026-01-31, not "${text}".`);
  return day;
}

function nameOf(day: number): string {
  return new Date(day * DAY_MS).toISOString().slice(0, 10);
}
