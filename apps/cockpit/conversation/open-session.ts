import type { Session } from '../../../libs/client/index.js';
import { client } from '../api/client.js';

const keyOf = (conversation: string): string => `decklog.connection.${conversation}`;

/** Each tab goes on with the connection that it had, so that a reload keeps control. */
export async function openSession(conversation: string): Promise<Session> {
  const connection = sessionStorage.getItem(keyOf(conversation)) ?? undefined;
  const session = await client.attach(conversation, { connection });
  session.watch('connection').subscribe((held) => rememberConnection(conversation, held));
  return session;
}

export function rememberConnection(conversation: string, connection: string | null): void {
  if (connection === null) sessionStorage.removeItem(keyOf(conversation));
  else sessionStorage.setItem(keyOf(conversation), connection);
}
