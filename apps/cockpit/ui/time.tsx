import { useEffect, useState, type ReactNode } from 'react';
import { duration } from './quantities.js';

const day = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium' });
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: 'short' });
const moment = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });

/** Ticks at this interval, or never if it is null. */
export function useNow(intervalMs: number | null): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    if (intervalMs === null) return;
    const timer = setInterval(() => setNow(Date.now()), intervalMs);
    return () => clearInterval(timer);
  }, [intervalMs]);
  return now;
}

export function dateAndTime(at: string): string {
  const time = Date.parse(at);
  return Number.isNaN(time) ? at : moment.format(time);
}

/** Leaves out the date of a time that is today. */
export function Moment({ at }: { at: string }): ReactNode {
  const isToday = day.format(useNow(null)) === day.format(Date.parse(at));
  return <time dateTime={at}>{isToday ? clock.format(Date.parse(at)) : dateAndTime(at)}</time>;
}

export function Ago({ at }: { at: string }): ReactNode {
  const minutes = Math.floor((useNow(30_000) - Date.parse(at)) / 60_000);
  return (
    <time dateTime={at} title={dateAndTime(at)}>
      {minutes >= 7 * 24 * 60 ? day.format(Date.parse(at)) : ago(minutes)}
    </time>
  );
}

function ago(minutes: number): string {
  if (minutes >= 24 * 60) return `${Math.floor(minutes / (24 * 60))} d ago`;
  if (minutes >= 60) return `${Math.floor(minutes / 60)} h ago`;
  return minutes >= 1 ? `${minutes} min ago` : 'just now';
}

/** Counts on until there is an end. */
export function Elapsed({ from, to }: { from: string; to?: string | null }): ReactNode {
  const now = useNow(to ? null : 1000);
  const milliseconds = (to ? Date.parse(to) : now) - Date.parse(from);
  return <span className="figure">{!to && milliseconds < 1000 ? '0 s' : duration(milliseconds)}</span>;
}
