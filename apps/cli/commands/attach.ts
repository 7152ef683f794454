import { Command } from 'commander';
import { CONVERSATION_ARGUMENT, withConversation } from '../conversation/open-conversation.js';

export function attachCommand(): Command {
  return new Command('attach')
    .description('watch a conversation live, type prompts and answer approvals')
    .argument(...CONVERSATION_ARGUMENT)
    .option('--take-over', 'take control even if someone has it')
    .action(async (name: string, { takeOver = false }: { takeOver?: boolean }) => {
      const { attach } = await import('../screen/attach.js');
      await withConversation(name, (open) => attach(open, takeOver));
    });
}
