import { useEffect, useState } from 'react';

const LASTING_MS = 400;

/** Leaves out the items that are only passing through, as each prompt does on its way to an idle agent. */
export function useLasting<Item extends { id: string }>(items: Item[]): Item[] {
  const ids = items.map(({ id }) => id).join(' ');
  const [lasting, setLasting] = useState(ids);
  useEffect(() => {
    const timer = setTimeout(() => setLasting(ids), LASTING_MS);
    return () => clearTimeout(timer);
  }, [ids]);
  const known = new Set(lasting.split(' '));
  return items.filter(({ id }) => known.has(id));
}
