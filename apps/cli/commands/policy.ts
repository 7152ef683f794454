import { Command } from 'commander';
import type { PolicyMode } from '../../../libs/client/index.js';
import { claimForRoute, TAKE_OVER_FLAG } from '../conversation/control.js';
import { CONVERSATION_ARGUMENT, withConversation } from '../conversation/open-conversation.js';
import { policyInWords } from '../conversation/wording.js';
import { JSON_FLAG, print } from '../output.js';

interface PolicyFlags {
  takeOver?: boolean;
  json?: boolean;
}

export function policyCommand(): Command {
  return new Command('policy')
    .description('show or switch what the agent may do without asking')
    .argument(...CONVERSATION_ARGUMENT)
    .argument('[mode]', 'ask, auto-edit or auto, if the seat permits it')
    .option(...TAKE_OVER_FLAG)
    .option(...JSON_FLAG)
    .action((name: string, mode: PolicyMode | undefined, flags: PolicyFlags) =>
      withConversation(name, async ({ client, session }) => {
        const { conversation } = session;
        if (mode) await claimForRoute(session, flags.takeOver);
        const policy = await (mode
          ? client.switchPolicy(conversation, mode)
          : client.getPolicy(conversation));
        print(flags, policy, policyInWords);
      }),
    );
}
