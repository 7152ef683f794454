import type { HttpApi } from '../../../libs/client/http/http-api.js';
import { allItems } from '../../../libs/client/http/paging.js';
import type {
  AttachOptions,
  CatalogueItem,
  DecklogClient,
  Session,
  SessionState,
} from '../../../libs/client/index.js';
import { controllerOf } from '../../../libs/client/session/state.js';
import { ConversationStatus } from '../../../libs/contracts/conversation-status.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { MAX_PAGE_ITEMS } from '../../../libs/contracts/page-size.js';
import { connect, connectLive } from '../connection.js';
import { resolveId } from '../ids.js';
import { counted, remark, type OutputFlags } from '../terminal/output.js';

export const CONVERSATION_ARGUMENT = [
  '<conversation>',
  "its id or its task's, or a unique start of either",
] as const;
export const TAKE_OVER_FLAG = ['--take-over', 'take control even if another person has it'] as const;

export type ControlFlags = OutputFlags & { takeOver?: boolean };

export interface OpenConversation {
  client: DecklogClient;
  session: Session;
  item: CatalogueItem;
}

/** A client, and the id of the conversation that was named. */
export async function connectTo(name: string): Promise<[HttpApi, string]> {
  const client = await connect();
  return [client, await resolveId(client, name)];
}

export function listConversations(
  client: HttpApi,
  query: Parameters<HttpApi['listConversations']>[0],
  most?: number,
): Promise<(CatalogueItem & { status: ConversationStatus | null })[]> {
  return allItems(async (cursor, left) => {
    const { items, statuses, nextCursor } = await client.listConversations({
      ...query,
      cursor,
      limit: Math.min(left, MAX_PAGE_ITEMS),
    });
    return {
      items: items.map((item) => ({ ...item, status: statuses[item.conversation] ?? null })),
      nextCursor,
    };
  }, most);
}

interface Terms extends Pick<AttachOptions, 'commands'> {
  /** Takes the place of `use` if the server cannot store what that needs. By default it waits until it can. */
  inOutage?: (client: DecklogClient, item: CatalogueItem, outage: DecklogError) => Promise<void>;
}

export async function withConversation(
  name: string,
  use: (conversation: OpenConversation) => Promise<void>,
  { inOutage, commands }: Terms = {},
): Promise<void> {
  const client = await connectLive();
  try {
    const item = await findConversation(client, name);
    // "Continue here" in the cockpit takes this connection, as when its owner goes there to answer an approval.
    const using = client
      .attach(item.conversation, { keepWatching: true, commands })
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

export async function findConversation(client: HttpApi, name: string): Promise<CatalogueItem> {
  return client.getConversation(await resolveId(client, name));
}

/** Control stays with a connection that has left. One's own abandoned connection counts as nobody. */
export function holderOfControl(state: SessionState): 'here' | 'nobody' | 'you-elsewhere' | 'another' {
  const controller = controllerOf(state);
  if (!controller) return 'nobody';
  if (controller.id === state.connection) return 'here';
  if (controller.actor !== state.grant?.actor) return 'another';
  return controller.state === 'connected' ? 'you-elsewhere' : 'nobody';
}

export function requireRightToControl(state: SessionState, takeOver = false): void {
  if (takeOver || holderOfControl(state) !== 'another') return;
  const message = `${controllerOf(state)?.actor ?? 'Another person'} has control of this conversation.`;
  throw new DecklogError('forbidden', message, 'Add --take-over to take it from them.');
}

/** While admission is closed there is no takeover: a force-stop or a recover acquires control itself. */
export async function takeControl(session: Session, takeOver?: boolean): Promise<void> {
  const { state } = session;
  requireRightToControl(state, takeOver);
  if (holderOfControl(state) === 'here' || state.binding?.admission !== 'open') return;
  await session.takeOver();
  await session.until(({ binding }) => binding?.controllerGeneration !== state.binding?.controllerGeneration);
}

/** A route asks only which person has control. Taking it from one's own other connection would empty the queue. */
export async function claimForRoute(session: Session, takeOver?: boolean): Promise<void> {
  if (controllerOf(session.state)?.actor !== session.state.grant?.actor) await takeControl(session, takeOver);
}

export async function warnIfShared(client: HttpApi, conversation: string): Promise<void> {
  const { sharedWith } = await client.checkouts.get(conversation);
  if (sharedWith === 0) return;
  remark(
    `Warning: this agent shares its folder with ${counted(sharedWith, 'other')}, so their changes can collide. ` +
      '"decklog new --isolation worktree" gives an agent its own.',
  );
}
