import type { ReactNode } from 'react';

export type Tone = 'neutral' | 'busy' | 'good' | 'warning' | 'bad';

export interface Status {
  tone: Tone;
  label: string;
}

export function Badge({ tone, label }: Status): ReactNode {
  return (
    <span className="badge" data-tone={tone}>
      <span className="dot" data-tone={tone} />
      {label}
    </span>
  );
}
