import type { HttpApi } from '../../libs/client/http/http-api.js';
import { DecklogError } from '../../libs/contracts/errors.js';

const WHOLE_ID = { conversation: /^[\da-f-]{36}$/, task: /^[\dA-Z]{26}$/ };

/**
 * The id of the conversation or task that was typed as either's id, or as a unique start of one. A whole id of the
 * wanted kind is not looked up, since an admin may act on a conversation that they have no grant to see.
 */
export async function resolveId(
  client: HttpApi,
  name: string,
  of: keyof typeof WHOLE_ID = 'conversation',
): Promise<string> {
  // An unset shell variable must not name whichever happens to be the only one.
  if (name === '') throw new DecklogError('invalid_input', `The id of the ${of} is empty.`);
  return WHOLE_ID[of].test(name) ? name : client.resolveId(name, of);
}

/** The one item that a typed name fits. `listing` is the command that shows them all. */
export function onlyMatch<Item>(
  matches: Item[],
  idOf: (item: Item) => string,
  ifNone: string,
  listing: string,
): Item {
  const [match, another] = matches;
  if (!match) throw new DecklogError('not_found', ifNone, `See "decklog ${listing}".`);
  if (!another) return match;
  const ids = matches.map(idOf).join(', ');
  throw new DecklogError('invalid_input', `That could be any of ${ids}.`, 'Give more of the id.');
}

/** The one item whose id has this start. An empty start names none. */
export function startingWith<Key extends string, Item extends Record<Key, string>>(
  start: string,
  items: Item[],
  key: Key,
  ifNone: string,
  listing: string,
): Item {
  const matches = items.filter((item) => start !== '' && item[key].startsWith(start));
  return onlyMatch(matches, (item) => item[key], ifNone, listing);
}
