import type { Command } from 'commander';
import { addAuditCommands } from './audit/commands.js';
import { bareProgram } from './bare-program.js';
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
const ADDERS = [
  addAuditCommands,
  addAllowedCommands,
  addBudgetCommands,
  addChangeCommands,
  addConversationCommands,
  addLandCommands,
  addPromptCommands,
  addReviewCommands,
  addScriptingCommands,
  addStopCommands,
  addExecutionCommands,
  addHostCommands,
  addImportCommands,
  addInboxCommands,
  addMcpCommand,
  addAccessCommands,
  addAgentCommands,
  addPeopleCommands,
  addShareCommand,
  addReportCommands,
  addServerCommands,
  addDataCommands,
  addTaskCommands,
];

/** Each command imports what is slow to load only once it runs, so that the others start at once. */
export function decklogProgram(): Command {
  const program = withGroups();
  addCompletionCommands(program, withGroups);
  return program;
}

function withGroups(): Command {
  const program = bareProgram();
  for (const add of ADDERS) add(program);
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
