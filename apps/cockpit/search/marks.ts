import './search.css';
import { useEffect } from 'react';
import { useAddress } from '../ui/address.js';

const MAX_MARKS_OF_A_WORD = 500;
/** Rows are measured and code is coloured for some frames after a text shows, and each of those can move it. */
const SETTLING_FRAMES = 45;
const GESTURES = ['wheel', 'touchmove', 'keydown', 'pointerdown'];

/**
 * Marks the words of the address's `mark` in whatever a screen shows as `data-sought`, and keeps one in view until the
 * person moves. It changes no element, so it serves Markdown, coloured code and diffs alike.
 */
export function useMarks(): void {
  const address = useAddress();
  useEffect(() => {
    const words = address.getAll('mark').filter((word) => word.trim() !== '');
    const main = document.querySelector('main');
    if (words.length === 0 || !main) return;
    let shown: Range | undefined;
    let frame = 0;
    const steering = new AbortController();
    const hold = (framesLeft: number): void => {
      if (!shown || framesLeft === 0 || steering.signal.aborted) return;
      bringIntoView(shown);
      frame = requestAnimationFrame(() => hold(framesLeft - 1));
    };
    const mark = (): void => {
      const place =
        main.querySelector('[data-sought]') ?? main.querySelector('.screen-body, .execution-summary');
      const found = place ? rangesOf(words, place) : [];
      CSS.highlights.set('sought', new Highlight(...found.flat()));
      const best = bestOf(found);
      if (best?.startContainer === shown?.startContainer) return;
      shown = best;
      cancelAnimationFrame(frame);
      frame = requestAnimationFrame(() => hold(SETTLING_FRAMES));
    };
    const changes = new MutationObserver(mark);
    changes.observe(main, { childList: true, subtree: true, attributeFilter: ['data-sought'] });
    for (const gesture of GESTURES)
      addEventListener(gesture, () => steering.abort(), {
        passive: true,
        capture: true,
        signal: steering.signal,
      });
    mark();
    return () => {
      changes.disconnect();
      steering.abort();
      CSS.highlights.delete('sought');
    };
  }, [address]);
}

/** For each word, where it stands by itself or, if it never does, where it is part of another. */
function rangesOf(words: string[], place: Element): Range[][] {
  const pieces: { node: Node; start: number }[] = [];
  const walker = document.createTreeWalker(place, NodeFilter.SHOW_TEXT);
  // A NUL parts the nodes. It ends a word, and may also lie within one, as where code changes colour.
  let text = '';
  for (let node; (node = walker.nextNode()); text += `${node.nodeValue}\0`)
    pieces.push({ node, start: text.length });
  const pointAt = (index: number): [Node, number] => {
    const { node = place, start = index } = pieces.findLast((piece) => piece.start <= index) ?? {};
    return [node, index - start];
  };
  return words.map((word) => {
    const pattern = Array.from(
      word.replace(/\s/g, ''),
      (sign) => `\\u{${sign.codePointAt(0)?.toString(16)}}`,
    ).join('[\\s\\0]*');
    const matchesOf = (source: string): RegExpExecArray[] => [...text.matchAll(new RegExp(source, 'giu'))];
    const whole = matchesOf(`(?<![a-z0-9])${pattern}(?![a-z0-9])`);
    return (whole.length > 0 ? whole : matchesOf(pattern))
      .slice(0, MAX_MARKS_OF_A_WORD)
      .map(({ 0: match, index }) => {
        const range = new Range();
        range.setStart(...pointAt(index));
        range.setEnd(...pointAt(index + match.length));
        return range;
      });
  });
}

/** The first of the rarest word. A fold's summary only repeats its content, cut short. */
function bestOf(found: Range[][]): Range | undefined {
  const inFull = found.map((ranges) =>
    ranges.filter(({ startContainer }) => !startContainer.parentElement?.closest('.fold-summary')),
  );
  return inFull.filter(({ length }) => length > 0).sort((one, other) => one.length - other.length)[0]?.[0];
}

/** Scrolls each box around the range that hides it, from the innermost out. */
function bringIntoView(range: Range): void {
  for (let box = range.startContainer.parentElement; box; box = box.parentElement) {
    const [word, view, style] = [
      range.getClientRects()[0],
      box.getBoundingClientRect(),
      getComputedStyle(box),
    ];
    if (!word) return;
    if (style.overflowY === 'auto' && (word.top < view.top || word.bottom > view.bottom))
      box.scrollTop += word.top - view.top - view.height / 3;
    if (style.overflowX === 'auto' && (word.left < view.left || word.right > view.right))
      box.scrollLeft += word.left - view.left - view.width / 4;
  }
}
