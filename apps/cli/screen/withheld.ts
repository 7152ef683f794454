import type { Message, Session } from '../../../libs/client/index.js';
import { WITHHELD } from '../../../libs/contracts/index.js';

/**
 * Call it on hearing that the withheld secrets have changed. It waits for the session to load anew, back to the
 * first message that was printed, and tells whether more is hidden from there on than was before.
 */
export async function hidesMore(session: Session, first: string | undefined): Promise<boolean> {
  const markers = (): number => {
    const { messages } = session.state.transcript;
    const printed = messages.slice(olderThan(first, messages).length);
    return JSON.stringify(printed.map(({ blocks }) => blocks)).split(WITHHELD).length;
  };
  const before = markers();
  await session.until(({ status }) => status !== 'live');
  await session.until(({ status }) => status === 'live');
  const hasFirst = (): boolean =>
    session.state.transcript.messages.some(({ id, state }) => id === first && state !== 'partial');
  while (first !== undefined && !hasFirst() && (await session.loadOlder()));
  return markers() > before;
}

export function olderThan(id: string | undefined, messages: readonly Message[]): Message[] {
  return messages.slice(
    0,
    Math.max(
      0,
      messages.findIndex((message) => message.id === id),
    ),
  );
}
