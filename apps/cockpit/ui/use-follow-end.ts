import { useCallback, useLayoutEffect, useRef, useState, type RefObject } from 'react';

const NEAR_END_PX = 24;
const GESTURES = ['wheel', 'touchmove', 'keydown', 'pointerdown'];
const GESTURE_MS = 300;

/** Keeps a scroller at its end while its content grows, until the person scrolls away from there. */
export function useFollowEnd(scrollerRef: RefObject<HTMLElement | null>): {
  isFollowing: boolean;
  follow: () => void;
  leaveEnd: () => void;
} {
  const following = useRef(true);
  const [isFollowing, setFollowing] = useState(true);

  const follow = useCallback(() => {
    setFollowing((following.current = true));
    scrollerRef.current?.scrollTo({ top: scrollerRef.current.scrollHeight });
  }, [scrollerRef]);
  const leaveEnd = useCallback(() => setFollowing((following.current = false)), []);

  useLayoutEffect(() => {
    const element = scrollerRef.current;
    if (!element) return;
    // Before the first frame, so that the rows at the start are never rendered just to be left.
    follow();
    let last = placeOf(element);
    let gesturedAt = -Infinity;
    const sizes = new ResizeObserver(() => {
      if (following.current) follow();
      last = placeOf(element);
      // The virtual list makes up for resized rows by scrolling, and renders no more until it hears that scroll.
      // At the very top there is none, which would leave half of the screen blank.
      if (last.top === 0) requestAnimationFrame(() => element.dispatchEvent(new Event('scroll')));
    });
    const scrolled = ({ timeStamp }: Event): void => {
      const now = placeOf(element);
      // A change of layout, such as a card that closes, moves the offset too. Then only a gesture counts.
      const isMeant = now.end === last.end || timeStamp - gesturedAt < GESTURE_MS;
      if (now.end - now.top < NEAR_END_PX) following.current = true;
      else if (isMeant && now.top < last.top - 1) following.current = false;
      setFollowing(following.current);
      last = now;
    };
    const listening = new AbortController();
    const options = { passive: true, signal: listening.signal };
    for (const box of [element, ...element.children]) sizes.observe(box);
    for (const gesture of GESTURES)
      element.addEventListener(gesture, ({ timeStamp }) => (gesturedAt = timeStamp), options);
    element.addEventListener('scroll', scrolled, options);
    return () => {
      sizes.disconnect();
      listening.abort();
    };
  }, [scrollerRef, follow]);

  return { isFollowing, follow, leaveEnd };
}

function placeOf({ scrollTop, scrollHeight, clientHeight }: HTMLElement): { top: number; end: number } {
  return { top: scrollTop, end: scrollHeight - clientHeight };
}
