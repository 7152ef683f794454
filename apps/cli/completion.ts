import { Argument, type Command } from 'commander';
import { plainLine } from '../../libs/contracts/executions/text.js';
import { connect } from './connection.js';
import { shortId } from './terminal/output.js';

/** The answer that leaves a word to the shell, which then offers files. The library never gives it. */
const OFFER_FILES = ':0';

/** The library adds these two commands to a program itself, which would slow every other command's start. */
export function addCompletionCommands(program: Command, bare: () => Command): void {
  const complete = async (words: string[]): Promise<void> => {
    const { default: tab } = await import('@bomb.sh/tab/commander');
    const completing = bare();
    if (endsInPath(completing, words)) {
      console.log(OFFER_FILES);
      return;
    }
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
    .summary('print a script for completion in your shell')
    .description(
      'print a script that completes commands, options and ids, as in: source <(decklog completion bash)',
    )
    .addArgument(
      new Argument('<shell>', 'whose script to print').choices(['bash', 'zsh', 'fish', 'powershell']),
    )
    .action(async (shell: string) => {
      await complete([]);
      if (shell === 'bash') console.log('compopt -o default decklog');
    });
  program
    .command('complete', { hidden: true })
    .description('what that script calls')
    .argument('[words...]', 'what has been typed so far')
    .action(complete);
}

function endsInPath(command: Command, words: string[]): boolean {
  const inner = command.commands.find((one) => one.name() === words[0]);
  if (inner && words.length > 1) return endsInPath(inner, words.slice(1));
  const option = command.options.find(({ long, required }) => required && long === words.at(-2));
  const expected = option?.flags.split(' ').at(-1) ?? command.usage();
  return !words.at(-1)?.startsWith('-') && /\b(path|file|dir|folder)\b/.test(expected);
}
