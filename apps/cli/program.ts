import { Command } from 'commander';
import { DecklogError } from '../../libs/contracts/errors.js';
import { addAuditCommands } from './audit/commands.js';
import { addCompletionCommands } from './completion.js';
import { addAllowedCommands } from './conversations/allowed.js';
import { addBudgetCommands } from './conversations/budgets.js';
import { addChangeCommands } from './conversations/changes.js';
import { addConversationCommands } from './conversations/commands.js';
import { addLandCommands } from './conversations/land.js';
import { addPromptCommands } from './conversations/prompts.js';
import { addReviewCommands } from './conversations/review.js';
import { addScriptingCommands } from './conversations/scripting.js';
import { addStopCommands } from './conversations/stop.js';
import { addExecutionCommands } from './executions/commands.js';
import { addHostCommands } from './hosts.js';
import { addImportCommands } from './import/commands.js';
import { addInboxCommands } from './inbox.js';
import { addMcpCommand } from './mcp.js';
import { addAccessCommands } from './people/access.js';
import { addAgentCommands } from './people/agents.js';
import { addPeopleCommands } from './people/people.js';
import { addShareCommand } from './people/share.js';
import { addReportCommands } from './reports.js';
import { addServerCommands } from './server/commands.js';
import { addDataCommands } from './server/data-commands.js';
import { addTaskCommands } from './tasks/commands.js';
import { EXIT, EXIT_BY_ERROR } from './terminal/exit-codes.js';
import { remark } from './terminal/output.js';
import manifest from '../../package.json' with { type: 'json' };

/** Each command imports what is slow to load only once it runs, so that the others start at once. */
export function decklogProgram(): Command {
  const program = withoutCompletion();
  addCompletionCommands(program, withoutCompletion);
  return program;
}

function withoutCompletion(): Command {
  const program = new Command('decklog')
    .description('Run coding agents as a team, on a durable log.')
    .version(manifest.version)
    // So that `--version` after a command's name is that command's to take or refuse.
    .enablePositionalOptions()
    .configureOutput({ outputError: (error, write) => write(error + adviceOn(error)) })
    // Commander's own code for a usage error is 1.
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : EXIT.usage));
  const groups = {
    'Servers and hosts:': [addServerCommands, addHostCommands],
    'Conversations:': [
      addConversationCommands,
      addPromptCommands,
      addScriptingCommands,
      addStopCommands,
      addChangeCommands,
      addLandCommands,
      addReviewCommands,
      addAllowedCommands,
      addBudgetCommands,
    ],
    'Imported histories:': [addImportCommands],
    'Tasks and executions:': [addTaskCommands, addExecutionCommands],
    'Keeping track:': [addInboxCommands, addReportCommands, addAuditCommands],
    'For other agents:': [addMcpCommand],
    'People:': [addAccessCommands, addPeopleCommands, addShareCommand, addAgentCommands],
    'The data folder:': [addDataCommands],
  };
  for (const [heading, adders] of Object.entries(groups)) {
    program.commandsGroup(heading);
    for (const add of adders) add(program);
  }
  return program.commandsGroup('Help:').helpCommand(true);
}

export async function runProgram(): Promise<void> {
  // A reader that has had enough, such as `head`, is no failure.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE') throw error;
    });
  }
  try {
    await decklogProgram().parseAsync();
  } catch (error) {
    if (!(error instanceof DecklogError)) throw error;
    remark([`decklog: ${error.message}`, error.suggestion].filter(Boolean).join('\n'));
    process.exit(EXIT_BY_ERROR[error.code] ?? EXIT.failed);
  }
}

/** A text such as "- item" is taken for an option, though no option could be spelt so. */
function adviceOn(error: string): string {
  const isText = /^error: unknown option '(?!--?[a-z][\w-]*['=])/i.test(error);
  return isText ? 'To give a text that starts with "-", put "--" before it, after any options.\n' : '';
}
