import type { Command } from 'commander';
import { bareProgram } from './bare-program.js';
import { COMMAND_FILES } from './command-files.js';
import { addCompletionCommands } from './completion.js';

/** The help's headings, and the order of their commands. */
const GROUPS = {
  'Talk to an agent:': 'new ls attach send show stop resume rename archive',
  'From a script or another agent:': 'wait approve deny answer mcp',
  'Set how it works:': 'seats model policy plan allowed commands compact budget caps',
  'Review and land its work:': 'diff review undo fork land discard worktree',
  'Unattended work:': 'task worker run executions',
  'Keep track:': 'inbox search usage audit webhooks',
  'Imported histories:': 'import outline continue',
  'People and access:': 'login logout profile devices share invite people agents',
  'Servers and hosts:': 'serve doctor reload host hosts drain',
  'Stored data:': 'withhold erase backup restore migrate rebuild accept-log',
};

/** With every command, for the help, completion, and a name that is none of them. */
export async function decklogProgram(): Promise<Command> {
  const adders = await Promise.all(Object.values(COMMAND_FILES).map((load) => load()));
  const program = withGroups(adders);
  addCompletionCommands(program, () => withGroups(adders));
  return program;
}

function withGroups(adders: ((program: Command) => void)[]): Command {
  const program = bareProgram();
  for (const add of adders) add(program);
  const commands = program.commands as Command[];
  for (const [heading, names] of Object.entries(GROUPS))
    for (const name of names.split(' ')) {
      const index = commands.findIndex((command) => command.name() === name);
      commands.push(...commands.splice(index, 1).map((command) => command.helpGroup(heading)));
    }
  // With their arguments, the names would leave the descriptions half a line.
  program.configureHelp({ subcommandTerm: (command) => [command.name(), ...command.aliases()].join('|') });
  return program.commandsGroup('Help:').helpCommand(true);
}
