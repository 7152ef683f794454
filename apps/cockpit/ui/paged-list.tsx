import { useCallback, useEffect, useState, type ReactNode } from 'react';
import { useAnswer } from '../api/use-answer.js';
import { Button } from './button.js';
import { Loaded } from './states.js';

const REFRESH_MS = 2000;

interface PagedListProps<Item> {
  /** Memoised. */
  load: (cursor: string | undefined) => Promise<{ items: Item[]; nextCursor: string | null }>;
  empty: ReactNode;
  refreshMs?: number;
  children: (item: Item) => ReactNode;
}

/** Keeps one page fresh. A projection's feed would first replay every item there has ever been. */
export function PagedList<Item>({
  load,
  empty,
  refreshMs = REFRESH_MS,
  children,
}: PagedListProps<Item>): ReactNode {
  const [cursors, setCursors] = useState<string[]>([]);
  const page = useAnswer(useCallback(() => load(cursors.at(-1)), [load, cursors]));
  const { reload, value, error } = page;
  useEffect(() => {
    if (!value && !error) return;
    const timer = setTimeout(reload, refreshMs);
    return () => clearTimeout(timer);
  }, [reload, value, error, refreshMs]);
  return (
    <>
      <Loaded from={page}>
        {({ items }) => (items.length === 0 ? empty : <ul className="card rows">{items.map(children)}</ul>)}
      </Loaded>
      <div className="pager">
        {cursors.length > 0 && <Button onPress={() => setCursors(cursors.slice(0, -1))}>Newer</Button>}
        {value?.nextCursor && (
          <Button onPress={() => setCursors([...cursors, value.nextCursor ?? ''])}>Older</Button>
        )}
      </div>
    </>
  );
}
