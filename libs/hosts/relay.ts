import { Type, type Static } from '@sinclair/typebox';
import { closed, DecklogError, Id, Time } from '../contracts/index.js';
import { requireValid } from '../contracts/validation.js';
import { errorOf, Failure } from '../agent-host/index.js';

/** One server's request that another ask a host which it holds. `to` is the incarnation that may act on it. */
export const Relayed = closed({
  call: closed({
    from: Id,
    to: Id,
    notAfter: Time,
    host: Id,
    method: Type.String(),
    args: Type.Array(Type.Unknown()),
  }),
  signature: Type.String(),
});
export type Relayed = Static<typeof Relayed>;

const Outcome = Type.Union([closed({ answer: Type.Unknown() }), closed({ error: Failure })]);

export async function relay(url: string, relayed: Relayed, signal: AbortSignal): Promise<unknown> {
  const outcome = await fetch(new URL('peer', url), {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(relayed),
    redirect: 'error',
    signal,
  })
    .then(async (response) => requireValid(Outcome, await response.json(), 'answer'))
    .catch((cause: unknown) => {
      const remedy = 'Try again. If it lasts, check DECKLOG_PEER_URL on each server.';
      throw new DecklogError(
        'unavailable',
        'The server that the host has joined cannot be reached.',
        remedy,
        { cause },
      );
    });
  if ('error' in outcome) throw errorOf(outcome.error);
  return outcome.answer;
}
