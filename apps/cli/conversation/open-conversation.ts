import type { CatalogueItem, DecklogClient, Session } from '../../../libs/client/index.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { findServer, type ServerAddress } from '../find-server.js';

export const CONVERSATION_ARGUMENT = ['<conversation>', 'its id, or a unique start of it'] as const;
const SHORT_ID_LENGTH = 8;
const WHOLE_ID_LENGTH = 36;

export interface OpenConversation {
  client: DecklogClient;
  session: Session;
  item: CatalogueItem;
}

/** The library is loaded only by the commands that need it, so that the others start at once. */
export async function connect(server: ServerAddress = findServer()): Promise<DecklogClient> {
  const { DecklogClient } = await import('../../../libs/client/index.js');
  return new DecklogClient(server);
}

export function shortId(conversation: string): string {
  return conversation.slice(0, SHORT_ID_LENGTH);
}

export async function listConversations(client: DecklogClient, archived: boolean): Promise<CatalogueItem[]> {
  const items: CatalogueItem[] = [];
  let cursor: string | null = null;
  do {
    const page = await client.listConversations({ archived, cursor });
    items.push(...page.items);
    cursor = page.nextCursor;
  } while (cursor !== null);
  return items;
}

export async function withConversation(
  name: string,
  use: (conversation: OpenConversation) => Promise<void>,
  /** Takes the place of `use` if the server cannot store what that needs. By default it waits until it can. */
  inOutage?: (client: DecklogClient, item: CatalogueItem, outage: DecklogError) => Promise<void>,
): Promise<void> {
  const client = await connect();
  try {
    const item = await findConversation(client, name);
    // "Continue here" in the cockpit takes this connection, as when its owner goes there to answer an approval.
    const using = client
      .attach(item.conversation, { keepWatching: true })
      .then((session) => use({ client, item, session }));
    const outage = await new Promise<DecklogError | undefined>((resolve, reject) => {
      if (inOutage) client.outages$.subscribe(resolve);
      using.then(() => resolve(undefined), reject);
    });
    if (outage) await inOutage?.(client, item, outage);
  } finally {
    client.close();
  }
}

export async function findConversation(client: DecklogClient, name: string): Promise<CatalogueItem> {
  const remedy = '"decklog ls" lists them.';
  // An unset shell variable must not name whichever conversation happens to be the only one.
  if (name === '') throw new DecklogError('invalid_input', 'The id of the conversation is empty.', remedy);
  if (name.length >= WHOLE_ID_LENGTH) return client.getConversation(name);
  const lists = await Promise.all([listConversations(client, false), listConversations(client, true)]);
  const [match, ...others] = lists.flat().filter(({ conversation }) => conversation.startsWith(name));
  if (!match) throw new DecklogError('not_found', `No conversation of yours starts with "${name}".`, remedy);
  if (others.length === 0) return match;
  const candidates = [match, ...others].map(({ conversation }) => conversation).join(', ');
  throw new DecklogError('invalid_input', `"${name}" could be any of ${candidates}.`, 'Give more of the id.');
}
