import { useCallback, type ReactNode } from 'react';
import { navigate, useHistoryState } from 'wouter/use-browser-location';
import { useLive } from '../api/use-answer.js';
import { addressWith, useAddress } from './address.js';
import { Button } from './button.js';
import { Rows } from './states.js';

interface PagedListProps<Item> {
  /** Memoised. */
  load: (cursor: string | undefined) => Promise<{ items: Item[]; nextCursor: string | null }>;
  empty: ReactNode;
  refreshMs?: number;
  children: (item: Item) => ReactNode;
}

/** Keeps one page fresh. Its cursor is in the address, and those of the newer pages are in the tab's history. */
export function PagedList<Item>({ load, empty, refreshMs, children }: PagedListProps<Item>): ReactNode {
  const cursor = useAddress().get('page') ?? undefined;
  const newer = useHistoryState<string[] | null>() ?? [];
  const answer = useLive(
    useCallback(async () => ({ ...(await load(cursor)), cursor, load }), [load, cursor]),
    refreshMs,
  );
  const page = answer.value?.cursor === cursor && answer.value?.load === load ? answer.value : undefined;
  const turn = (to: string | undefined, state: string[]): void =>
    navigate(addressWith({ page: to }), { state });
  const older = page?.nextCursor ?? undefined;
  return (
    <>
      <Rows from={{ ...answer, value: page?.items }} empty={empty}>
        {children}
      </Rows>
      {(cursor ?? older) && (
        <div className="pager">
          <Button
            blocked={cursor ? null : 'These are the newest.'}
            onPress={() => turn(newer.at(-1), newer.slice(0, -1))}
          >
            {cursor && newer.length === 0 ? 'Newest' : 'Newer'}
          </Button>
          <Button
            blocked={older ? null : 'There are no older ones.'}
            onPress={() => turn(older, [...newer, cursor ?? ''])}
          >
            Older
          </Button>
        </div>
      )}
    </>
  );
}
