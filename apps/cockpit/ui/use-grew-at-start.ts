import { useState } from 'react';

/** Whether a list's last change was at its start. A virtual list then keeps its place from the end. */
export function useGrewAtStart(length: number, firstKey: string | number | undefined): boolean {
  const [seen, setSeen] = useState({ length, firstKey, grewAtStart: false });
  if (seen.length !== length || seen.firstKey !== firstKey) {
    setSeen({ length, firstKey, grewAtStart: seen.length > 0 && seen.firstKey !== firstKey });
  }
  return seen.grewAtStart;
}
