import { useCallback, type ReactNode } from 'react';
import { Button, Dialog, DialogTrigger, Popover } from 'react-aria-components';
import { dollars, spentInWords, totalTokens } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useAnswer } from '../api/use-answer.js';
import { Facts } from '../ui/facts.js';
import { count, roughly } from '../ui/quantities.js';
import { useSession } from '../session/use-session.js';

export function UsageFigures(): ReactNode {
  const { session, state } = useSession();
  // Usage has no feed. It changes when a message or a turn ends.
  const lastEnded = state.transcript.messages.findLast((message) => message.state !== 'streaming');
  const { value } = useAnswer(
    useCallback(
      () => Promise.all([client.getUsage(session.conversation), client.getBudget(session.conversation)]),
      [session],
    ),
    `${lastEnded?.id ?? ''} ${state.queue.length}`,
  );
  if (!value) return null;
  const [usage, budget] = value;
  const tokens = totalTokens(usage);
  if (tokens === 0) return null;
  return (
    <DialogTrigger>
      <Button className="usage figure">
        <span className="wide-only">{roughly(tokens)} tokens · </span>
        {dollars(usage.costUsd)}
      </Button>
      <Popover className="popover" offset={6}>
        <Dialog aria-label="Usage" className="usage-detail figure">
          <Facts
            of={{
              Input: count(usage.inputTokens, 'token'),
              Output: count(usage.outputTokens, 'token'),
              'Cache read': count(usage.cacheReadTokens, 'token'),
              'Cache write': count(usage.cacheWriteTokens, 'token'),
              Cost: `${dollars(usage.costUsd)}, as the agent estimates it`,
              ...(budget.limitUsd !== null && { Budget: spentInWords(budget, budget.limitUsd) }),
            }}
          />
        </Dialog>
      </Popover>
    </DialogTrigger>
  );
}
