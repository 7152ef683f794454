import { useCallback, type ReactNode } from 'react';
import { client } from '../api/client.js';
import { useMe } from '../api/me.js';
import { useAnswer } from '../api/use-answer.js';

/** Rows come and go as the transcript scrolls, and a prompt's author never changes. */
const known = new Map<string, string>();

/** Names whoever sent a prompt, unless that was you. A message has no place for it, but its queue item has. */
export function Author({ conversation, request }: { conversation: string; request: string }): ReactNode {
  const me = useMe();
  const key = `${conversation} ${request}`;
  const load = useCallback(async () => {
    if (!known.has(key))
      known.set(key, (await client.getRecord(conversation, 'queueItem', `${request}.item`)).actor);
    return known.get(key);
  }, [conversation, request, key]);
  const author = useAnswer(load).value ?? known.get(key);
  return author !== undefined && author !== me.id && <strong className="clipped">{author}</strong>;
}
