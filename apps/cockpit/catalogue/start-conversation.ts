import type { Isolation } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { openSession } from '../conversation/open-session.js';

const KEY = 'decklog.last-placement';

export interface Placement {
  seat: string;
  workspace: string;
}

/** Gives the new conversation's address. This tab has control of it, unless its harness failed to start. */
export async function startConversation(
  placement: Placement & { isolation?: Isolation },
  title?: string,
): Promise<string> {
  const { conversation } = await client.createConversation({ ...placement, title });
  for (const part of ['seat', 'workspace'] as const) localStorage.setItem(`${KEY}.${part}`, placement[part]);
  const session = await openSession(conversation);
  // The conversation's own screen says what is wrong, and offers control again.
  await session.takeOver().catch(() => undefined);
  session.close();
  return `/conversations/${conversation}`;
}

/** The one that was used last if it is ready, or else the first that is. */
export function preferred(
  part: keyof Placement,
  offers: { id: string; ready: boolean }[],
): string | undefined {
  const ready = offers.filter((offer) => offer.ready).map(({ id }) => id);
  return ready.find((id) => id === localStorage.getItem(`${KEY}.${part}`)) ?? ready[0];
}
