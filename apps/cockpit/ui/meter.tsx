import type { ReactNode } from 'react';

/** Without a total it shows only that something is under way. */
export function Meter({
  label,
  done,
  total,
}: {
  label: string;
  done: number;
  total?: number | null;
}): ReactNode {
  return <progress className="meter" aria-label={label} {...(total ? { value: done, max: total } : {})} />;
}
