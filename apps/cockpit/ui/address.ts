import { useMemo } from 'react';
import { navigate, useSearch } from 'wouter/use-browser-location';

/** The query of the address, where a screen keeps its place. The router's own hook decodes it twice, so that `%41` reads `A`. */
export function useAddress(): URLSearchParams {
  const search = useSearch();
  return useMemo(() => new URLSearchParams(search), [search]);
}

/** The address with these parameters changed. An empty one is left out. */
export function addressWith(changes: Record<string, string | undefined>): string {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(changes)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  return url.pathname + url.search;
}

/** Another filter gives other results, so it goes to their first page. It adds no step for Back. */
export function choose(changes: Record<string, string | undefined>): void {
  navigate(addressWith({ ...changes, page: undefined }), { replace: true });
}

/** The parameter's value, if it is one of the keys. */
export function useChoice<Key extends string>(name: string, options: Record<Key, unknown>): Key | undefined {
  const value = useAddress().get(name) ?? '';
  return Object.hasOwn(options, value) ? (value as Key) : undefined;
}
