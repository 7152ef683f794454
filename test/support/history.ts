import type { ChatEvent } from '../../libs/contracts/index.js';
import { RawSocket } from './validated-client.js';

/** Every event that the server holds of a conversation, as a client with no past is sent them. */
export async function allEvents(url: string, token: string, conversation: string): Promise<ChatEvent[]> {
  const socket = await RawSocket.open({ url, token });
  socket.send('attach', { conversation, after: 0 });
  await socket.next('attached');
  socket.close();
  return socket.log.records('event');
}
