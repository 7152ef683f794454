import { useLayoutEffect, useState, type RefObject } from 'react';

/** Whether a scroller holds more than it shows. A phone draws no scroll bar that would tell. */
export function useOverflows(scrollerRef: RefObject<HTMLElement | null>): boolean {
  const [overflows, setOverflows] = useState(false);
  useLayoutEffect(() => {
    const element = scrollerRef.current;
    if (!element) return;
    const sizes = new ResizeObserver(() => setOverflows(element.scrollHeight > element.clientHeight));
    for (const box of [element, ...element.children]) sizes.observe(box);
    return () => sizes.disconnect();
  }, [scrollerRef]);
  return overflows;
}
