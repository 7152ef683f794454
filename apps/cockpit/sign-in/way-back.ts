const KEY = 'decklog-way-back';
const LIFETIME_MS = 60 * 60 * 1000;

/** Signing in leaves the page, often for a link that opens in another tab. So the address is kept for the browser. */
export function noteWayBack(): void {
  const { pathname, search } = location;
  if (/^\/cockpit\/./.test(pathname))
    localStorage.setItem(KEY, JSON.stringify({ path: pathname + search, until: Date.now() + LIFETIME_MS }));
}

/** Every way of signing in ends at the home screen. */
export function goBack(): void {
  const noted = JSON.parse(localStorage.getItem(KEY) ?? 'null') as { path: string; until: number } | null;
  if (!noted || !/^\/cockpit\/?$/.test(location.pathname)) return;
  localStorage.removeItem(KEY);
  if (Date.now() < noted.until) history.replaceState(null, '', noted.path);
}
