// Copied into the project that installed Decklog, and type-checked and bundled there.
import { DecklogClient, type Message } from 'decklog/client';

export async function readLastMessage(conversation: string): Promise<Message | undefined> {
  const client = new DecklogClient({ url: location.origin });
  const { state } = await client.attach(conversation);
  client.close();
  return state.transcript.messages.at(-1);
}

export function misuse(client: DecklogClient): void {
  // @ts-expect-error A type that had decayed to `any` would let this pass.
  void client.listSeats().then(([seat]) => seat?.harness === 'no such harness');
  // @ts-expect-error The route needs its `id`.
  void client.request('GET tasks/:id');
  void client.request('GET tasks/:id', { params: { id: 'a' } }).then(({ attempts }) => attempts.length);
}
