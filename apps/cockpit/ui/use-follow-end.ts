import { useCallback, useLayoutEffect, useRef, useState, type RefObject } from 'react';

const NEAR_END_PX = 24;

/** Keeps a scroller at its end while its content grows, until the person scrolls away from there. */
export function useFollowEnd(scrollerRef: RefObject<HTMLElement | null>): {
  isFollowing: boolean;
  follow: () => void;
} {
  const following = useRef(true);
  const [isFollowing, setFollowing] = useState(true);

  const follow = useCallback(() => {
    setFollowing((following.current = true));
    scrollerRef.current?.scrollTo({ top: scrollerRef.current.scrollHeight });
  }, [scrollerRef]);

  useLayoutEffect(() => {
    const element = scrollerRef.current;
    if (!element) return;
    // Before the first frame, so that the rows at the start are never rendered just to be left.
    follow();
    let last = { top: 0, height: 0 };
    const scrolled = (): void => {
      const { scrollTop: top, scrollHeight: height, clientHeight } = element;
      if (height - top - clientHeight < NEAR_END_PX) following.current = true;
      // Rows that turn out shorter than was guessed move the offset too, but by no more than the height.
      else if (last.top - top > Math.max(0, last.height - height) + 1) following.current = false;
      setFollowing(following.current);
      last = { top, height };
    };
    const sizes = new ResizeObserver(() => following.current && follow());
    for (const box of [element, ...element.children]) sizes.observe(box);
    element.addEventListener('scroll', scrolled, { passive: true });
    return () => {
      sizes.disconnect();
      element.removeEventListener('scroll', scrolled);
    };
  }, [scrollerRef, follow]);

  return { isFollowing, follow };
}
