import { DecklogError } from '../../contracts/errors.js';
import type { HttpApi } from './http-api.js';

/** A task's whole change needs no grant. So where the conversation is hidden from the caller, its task is asked. */
export function withTaskFallback<Answer>(
  client: HttpApi,
  { name, turn }: { name: string; turn: number | undefined },
  ofConversation: Promise<Answer>,
  ofTask: (id: string) => Promise<Answer>,
): Promise<Answer> {
  return ofConversation.catch(async (error: unknown) => {
    const isHidden = turn === undefined && error instanceof DecklogError && error.code === 'not_found';
    const task = isHidden && (await client.resolveId(name, 'task').catch(() => undefined));
    if (task) return ofTask(task);
    throw error;
  });
}
