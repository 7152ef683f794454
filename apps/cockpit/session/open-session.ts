import { controllerOf, type Session } from '../../../libs/client/index.js';
import { client } from '../api/client.js';

const keyOf = (conversation: string): string => `decklog.connection.${conversation}`;

/** One that is finishing its saves would take its connection back from the next. */
const latest = new Map<string, Session>();

/**
 * Each tab goes on with the connection that it had, so that a reload keeps control.
 * Control that was left with a tab or device of yours that has gone comes here, with its queue.
 */
export async function openSession(conversation: string): Promise<Session> {
  const connection = sessionStorage.getItem(keyOf(conversation)) ?? undefined;
  latest.get(conversation)?.close();
  let session = await client.attach(conversation, { connection, keepWatching: true, commands: true });
  const controller = controllerOf(session.state);
  if (controller?.state === 'disconnected' && controller.grant === session.state.grant?.id) {
    session.close();
    session = await client.attach(conversation, {
      connection: controller.id,
      keepWatching: true,
      commands: true,
    });
  }
  latest.set(conversation, session);
  session.watch('connection').subscribe((held) => rememberConnection(conversation, held));
  return session;
}

export function rememberConnection(conversation: string, connection: string | null): void {
  if (connection === null) sessionStorage.removeItem(keyOf(conversation));
  else sessionStorage.setItem(keyOf(conversation), connection);
}
