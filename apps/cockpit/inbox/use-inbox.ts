import { useEffect, useMemo, useRef, useSyncExternalStore } from 'react';
import { NEVER } from 'rxjs';
import { useLocation } from 'wouter';
import type { AttentionItem } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useMe } from '../api/me.js';
import { useObserved, type Observed } from '../api/use-observed.js';
import logo from '../ui/logo.svg';
import { inbox$, isOutcome, pathOf } from './inbox.js';
import waitingLogo from './logo-waiting.svg';
import { announce } from './notifications.js';

function watchFocus(changed: () => void): () => void {
  const watching = new AbortController();
  for (const event of ['focus', 'blur', 'visibilitychange'])
    addEventListener(event, changed, { signal: watching.signal });
  return () => watching.abort();
}

/** Follows the inbox for the whole page: it marks what is looked at as seen, notifies, and badges the tab's icon. */
export function useInbox(): Observed<AttentionItem[]> {
  const { value, error } = useObserved(useMe().isAuditor ? NEVER : inbox$);
  const [path, navigate] = useLocation();
  const isLooking = useSyncExternalStore(watchFocus, () => !document.hidden && document.hasFocus());
  const inSight = isLooking ? path : null;
  const reported = useRef(new WeakSet<AttentionItem>());

  useEffect(() => {
    const items = [...(value?.items.values() ?? [])];
    for (const item of items) {
      if (!isOutcome(item) || pathOf(item) !== inSight || reported.current.has(item)) continue;
      reported.current.add(item);
      client.markAttentionSeen(item).catch(() => reported.current.delete(item));
    }
    announce(
      items,
      (item) => inSight === pathOf(item) || inSight === '/inbox',
      (item) => navigate(pathOf(item)),
    );
  }, [value, inSight, navigate]);

  const inbox = useMemo(() => {
    const unseen =
      value && [...value.items.values()].filter((item) => !isOutcome(item) || pathOf(item) !== inSight);
    return { value: unseen?.sort((one, other) => other.at.localeCompare(one.at)), error };
  }, [value, error, inSight]);

  const isWaiting = Boolean(inbox.value?.length);
  useEffect(() => {
    document.querySelector('link[rel=icon]')?.setAttribute('href', isWaiting ? waitingLogo : logo);
  }, [isWaiting]);
  return inbox;
}
