import { BehaviorSubject } from 'rxjs';
import { STATUS_LABELS, type AttentionItem } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { isNews, workOfItem } from './inbox.js';

const MUTED_KEY = 'decklog.notifications-muted';

type NotificationState = 'on' | 'off' | 'denied' | 'unsupported';

export const notifications$ = new BehaviorSubject(presentState());

/** By item and revision. An item that was passed over is here too, so that it is not announced late. */
const announced = new Map<string, Notification | null>();
// A title in one may hold the secret.
client.withheld$.subscribe(() => announced.forEach((notification) => notification?.close()));

function presentState(): NotificationState {
  if (!isSecureContext || !('Notification' in window)) return 'unsupported';
  if (Notification.permission === 'denied') return 'denied';
  return Notification.permission === 'granted' && !localStorage.getItem(MUTED_KEY) ? 'on' : 'off';
}

export async function switchNotifications(on: boolean): Promise<void> {
  if (on) {
    localStorage.removeItem(MUTED_KEY);
    await Notification.requestPermission();
  } else localStorage.setItem(MUTED_KEY, 'yes');
  notifications$.next(presentState());
}

/** Announces each new item that is out of sight once, and takes back those that no longer wait. */
export function announce(
  items: AttentionItem[],
  isInSight: (item: AttentionItem) => boolean,
  open: (item: AttentionItem) => void,
): void {
  const waiting = new Map(items.filter(isNews).map((item) => [`${item.id}@${item.revision}`, item]));
  for (const [key, notification] of announced) {
    if (waiting.has(key)) continue;
    notification?.close();
    announced.delete(key);
  }
  for (const [key, item] of waiting) {
    if (announced.has(key)) continue;
    announced.set(key, presentState() === 'on' && !isInSight(item) ? show(key, item, open) : null);
  }
}

/** The tag makes one notification of those that several tabs show. */
function show(tag: string, item: AttentionItem, open: (item: AttentionItem) => void): Notification | null {
  try {
    const { title, status, about } = workOfItem(item);
    const notification = new Notification(`${STATUS_LABELS[status.state]}: ${title}`, {
      body: status.reason ?? about,
      tag,
    });
    notification.onclick = () => {
      window.focus();
      open(item);
    };
    return notification;
  } catch {
    // Android's browsers have the constructor, and refuse its use.
    notifications$.next('unsupported');
    return null;
  }
}
