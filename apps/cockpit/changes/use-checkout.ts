import { use, useCallback } from 'react';
import type { Checkout } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useAnswer, type Answer } from '../api/use-answer.js';
import { Conversations } from '../conversation-list/conversations.js';

/** It has no feed, so it is asked for again whenever an agent in the list starts or stops, or at a new `revision`. */
export function useCheckout(conversation: string, revision: unknown): Answer<Checkout> {
  const items = [...(use(Conversations).value?.items.values() ?? [])];
  const running = items.filter(({ availability }) => availability === 'available').length;
  return useAnswer(
    useCallback(() => client.checkouts.get(conversation), [conversation]),
    JSON.stringify([running, revision]),
  );
}
