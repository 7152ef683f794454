import { useState, type ReactNode } from 'react';
import type { UsageReport } from '../../../libs/client/index.js';
import { roughly } from '../ui/quantities.js';
import { priceOf, TOKENS, type Measure } from './measures.js';

type Day = UsageReport['days'][number];

// A day comes as a plain date, which `Date` takes for midnight in UTC.
const dates = new Intl.DateTimeFormat('en', { month: 'short', day: 'numeric', timeZone: 'UTC' });

export function DayChart({ days, measure }: { days: Day[]; measure: Measure }): ReactNode {
  const [pointed, setPointed] = useState<string>();
  const peak = days.reduce((most, day) => (measure.of(day) >= measure.of(most) ? day : most));
  const shown = days.find(({ day }) => day === pointed) ?? peak;
  const top = roundUp(Math.max(measure.of(peak), measure.leastScale));
  const landmarks = days.filter((_, index) => [0, days.length >> 1, days.length - 1].includes(index));
  return (
    <figure className="day-chart card figure">
      <figcaption className="section-head">
        <h2>{measure.label} by day</h2>
        <span className="muted">{summaryOf(shown)}</span>
      </figcaption>
      <div className="day-scale" aria-hidden>
        {[top, top / 2, 0].map((amount) => (
          <span key={amount}>{measure.format(amount)}</span>
        ))}
      </div>
      <div className="day-bars" onMouseLeave={() => setPointed(undefined)}>
        {days.map((day) => (
          <div
            key={day.day}
            role="img"
            aria-label={summaryOf(day)}
            data-shown={day === shown || undefined}
            onPointerEnter={() => setPointed(day.day)}
          >
            {measure.of(day) > 0 && <div style={{ height: `${(100 * measure.of(day)) / top}%` }} />}
          </div>
        ))}
      </div>
      <div className="day-names" aria-hidden>
        {landmarks.map((day) => (
          <span key={day.day}>{nameOf(day)}</span>
        ))}
      </div>
    </figure>
  );
}

function nameOf({ day }: Day): string {
  return dates.format(new Date(day));
}

function summaryOf(day: Day): string {
  return `${nameOf(day)}: ${priceOf(day)} · ${roughly(TOKENS.of(day))} tokens`;
}

/** To a figure that is round, and whose half is too. */
function roundUp(amount: number): number {
  const step = 2 * 10 ** Math.floor(Math.log10(amount / 2));
  return Math.ceil(amount / step) * step;
}
