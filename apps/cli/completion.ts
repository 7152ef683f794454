import { Argument, type Command } from 'commander';
import { plainLine } from '../../libs/contracts/executions/text.js';
import { connect } from './connection.js';
import { shortId } from './terminal/output.js';

/** The library adds these two commands to a program itself, which would slow every other command's start. */
export function addCompletionCommands(program: Command, bare: () => Command): void {
  const complete = async (words: string[]): Promise<void> => {
    const { default: tab } = await import('@bomb.sh/tab/commander');
    const completing = bare();
    const id = tab(completing, { completionCommandName: 'completion' })
      .commands.get(words[0] ?? '')
      ?.arguments.get('conversation');
    if (id && words.length === 2) {
      const { items } = await connect()
        .then((client) => client.listConversations())
        .catch(() => ({ items: [] }));
      id.handler = (offer) =>
        items.forEach(({ conversation, title }) => offer(shortId(conversation), plainLine(title)));
    }
    await completing.parseAsync();
  };
  program
    .command('completion')
    .description(
      'print a script that completes commands, options and ids, as in: source <(decklog completion bash)',
    )
    .addArgument(
      new Argument('<shell>', 'whose script to print').choices(['bash', 'zsh', 'fish', 'powershell']),
    )
    .action(() => complete([]));
  program
    .command('complete', { hidden: true })
    .description('what that script calls')
    .argument('[words...]')
    .action(complete);
}
