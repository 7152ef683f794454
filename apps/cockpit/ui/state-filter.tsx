import type { ReactNode } from 'react';
import type { Status } from './badge.js';

interface StateFilterProps<State extends string> {
  states: Record<State, Status>;
  onChange: (state: State | undefined) => void;
}

export function StateFilter<State extends string>({ states, onChange }: StateFilterProps<State>): ReactNode {
  return (
    <select
      className="input filter"
      aria-label="State"
      onChange={({ target }) => onChange((target.value || undefined) as State | undefined)}
    >
      <option value="">All</option>
      {Object.entries<Status>(states).map(([state, { label }]) => (
        <option key={state} value={state}>
          {label}
        </option>
      ))}
    </select>
  );
}
