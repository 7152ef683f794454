import { useEffect, useState, type RefObject } from 'react';

/** A card can appear under a pointer or a finger that was aiming at something else. */
const ARMING_MS = 600;

/** Brings a new card into view, and tells why it cannot be answered yet. */
export function useArming(card: RefObject<HTMLElement | null>): string | null {
  const [isArmed, setArmed] = useState(false);
  useEffect(() => {
    card.current?.scrollIntoView({ block: 'nearest' });
    const arming = setTimeout(() => setArmed(true), ARMING_MS);
    return () => clearTimeout(arming);
  }, [card]);
  return isArmed ? null : 'This has only just appeared. Read it first.';
}
