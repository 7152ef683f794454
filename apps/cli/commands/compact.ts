import { Command } from 'commander';
import { claimForRoute, TAKE_OVER_FLAG } from '../conversation/control.js';
import { CONVERSATION_ARGUMENT, withConversation } from '../conversation/open-conversation.js';
import { JSON_FLAG, print } from '../output.js';

export function compactCommand(): Command {
  return new Command('compact')
    .description("replace the older part of the agent's context with a summary")
    .argument(...CONVERSATION_ARGUMENT)
    .option(...TAKE_OVER_FLAG)
    .option(...JSON_FLAG)
    .action((name: string, flags: { takeOver?: boolean; json?: boolean }) =>
      withConversation(name, async ({ client, session }) => {
        await claimForRoute(session, flags.takeOver);
        const binding = await client.compact(session.conversation);
        print(flags, binding, () => 'The context was compacted. The history here is whole.');
      }),
    );
}
