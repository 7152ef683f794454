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

/** Each command imports what is slow to load only once it runs, so that the others start at once. */
export function decklogProgram(): Command {
  const program = withGroups();
  addCompletionCommands(program, withGroups);
  return program;
}

function withGroups(): Command {
  const program = bareProgram();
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
