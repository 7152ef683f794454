import { concat, defer, map, merge, mergeMap, of, type Observable } from 'rxjs';
import type { ProjectionChange } from '../../../libs/client/index.js';

export interface LiveItems<T> {
  items: ReadonlyMap<string, T>;
  /** The ids that the feed has told of. One that is not in `items` is gone. */
  fed: ReadonlySet<string>;
}

/**
 * Every item of a projection, in no order. A feed cannot say that it is empty, and sends the newest
 * items last, so the first page comes over HTTP. Where both know an item, the feed is right.
 */
export function liveItems<T>(
  firstPage: () => Promise<T[]>,
  changes: Observable<ProjectionChange<T>>,
  idOf: (item: T) => string,
): Observable<LiveItems<T>> {
  return defer(() => {
    const items = new Map<string, T>();
    const fed = new Set<string>();
    const addPage = (page: T[]): void => {
      for (const item of page) if (!fed.has(idOf(item))) items.set(idOf(item), item);
    };
    const apply = ({ id, value }: ProjectionChange<T>): void => {
      fed.add(id);
      if (value === null) items.delete(id);
      else items.set(id, value);
    };
    // The map is changed in place, since a copy for each item of a long backlog would take quadratic time.
    return merge(defer(firstPage).pipe(map(addPage)), changes.pipe(map(apply))).pipe(
      map(() => ({ items, fed })),
    );
  });
}

/** One item and each change to it. It is asked for first, since a feed is silent about one that does not exist. */
export function liveItem<T>(load: () => Promise<T>, changes: Observable<ProjectionChange<T>>): Observable<T> {
  const later = changes.pipe(mergeMap(({ value }) => (value === null ? load() : of(value))));
  return concat(defer(load), later);
}
