import { useEffect, useRef, type RefObject } from 'react';
import type { VirtualizerHandle } from 'virtua';
import { useAddress } from '../ui/address.js';

/** The place that the link of a search hit names. */
export function useSought(parameter: 'message' | 'event' | 'attempt'): string | null {
  return useAddress().get(parameter);
}

/** Takes a virtual list to the sought row, once, when that has an index. `leaveEnd` stops it following its end. */
export function useJump(
  sought: string | null,
  index: number,
  leaveEnd: () => void,
): RefObject<VirtualizerHandle | null> {
  const list = useRef<VirtualizerHandle>(null);
  const reached = useRef<string>(null);
  useEffect(() => {
    if (sought === null) reached.current = null;
    if (index < 0 || reached.current === sought) return;
    // A frame later, the list has made up for the rows that came at its start.
    const frame = requestAnimationFrame(() => {
      reached.current = sought;
      leaveEnd();
      list.current?.scrollToIndex(index, { offset: -list.current.viewportSize / 4 });
    });
    return () => cancelAnimationFrame(frame);
  }, [sought, index, leaveEnd]);
  return list;
}
