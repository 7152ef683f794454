import type { Isolation, Workspace } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { keep, kept } from '../ui/own-storage.js';
import { openSession } from '../session/open-session.js';

const KEY = 'last-placement';

export const ISOLATION_MEANINGS: Record<Isolation, string> = {
  worktree:
    'The agent works in a copy, on its own branch from the last commit. Your files change when you land it.',
  shared: 'The agent edits the workspace’s own files, which you and other agents share.',
};

export function bestIsolation(workspaces: Workspace[], workspace: string | undefined): Isolation {
  return workspaces.find(({ id }) => id === workspace)?.git === 'committed' ? 'worktree' : 'shared';
}

export interface Placement {
  seat: string;
  workspace: string;
}

/** Gives the new conversation's address. This tab has control of it, unless its harness failed to start. */
export async function startConversation(
  placement: Placement & { isolation?: Isolation; ref?: string; budget?: number; planning?: boolean },
  title?: string,
): Promise<string> {
  const { conversation } = await client.createConversation({ ...placement, title });
  for (const part of ['seat', 'workspace'] as const) keep(`${KEY}.${part}`, placement[part]);
  return enterNew(conversation);
}

export async function enterNew(conversation: string): Promise<string> {
  const session = await openSession(conversation);
  // The conversation's own screen says what is wrong, and offers control again.
  await session.takeOver().catch(() => undefined);
  session.close();
  return `/conversations/${conversation}`;
}

/** The one that was chosen, or else used last, if it is ready, or else the first that is. */
export function preferred(
  part: keyof Placement,
  offers: { id: string; ready: boolean }[],
  chosen?: string,
): string | undefined {
  const ready = offers.filter((offer) => offer.ready).map(({ id }) => id);
  return ready.find((id) => id === (chosen ?? kept(`${KEY}.${part}`))) ?? ready[0];
}
