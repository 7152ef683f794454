import type { Command } from 'commander';

type Load = () => Promise<(program: Command) => void>;

/** By the commands that each file adds. A command loads only its own file, so that it starts at once. */
export const COMMAND_FILES: Record<string, Load> = {
  'audit withhold erase': async () => (await import('./audit/commands.js')).addAuditCommands,
  allowed: async () => (await import('./conversations/allowed.js')).addAllowedCommands,
  'budget caps': async () => (await import('./conversations/budgets.js')).addBudgetCommands,
  'diff worktree': async () => (await import('./conversations/changes.js')).addChangeCommands,
  'new ls attach policy plan model commands compact': async () =>
    (await import('./conversations/commands.js')).addConversationCommands,
  'land discard': async () => (await import('./conversations/land.js')).addLandCommands,
  'send resume': async () => (await import('./conversations/prompts.js')).addPromptCommands,
  'review undo fork': async () => (await import('./conversations/review.js')).addReviewCommands,
  'wait show approve deny answer rename': async () =>
    (await import('./conversations/scripting.js')).addScriptingCommands,
  'stop archive': async () => (await import('./conversations/stop.js')).addStopCommands,
  'run executions': async () => (await import('./executions/commands.js')).addExecutionCommands,
  'hosts drain reload seats': async () => (await import('./hosts.js')).addHostCommands,
  'import outline continue': async () => (await import('./import/commands.js')).addImportCommands,
  'inbox webhooks': async () => (await import('./inbox.js')).addInboxCommands,
  mcp: async () => (await import('./mcp.js')).addMcpCommand,
  'login logout invite profile devices': async () => (await import('./people/access.js')).addAccessCommands,
  agents: async () => (await import('./people/agents.js')).addAgentCommands,
  people: async () => (await import('./people/people.js')).addPeopleCommands,
  share: async () => (await import('./people/share.js')).addShareCommand,
  'search usage': async () => (await import('./reports.js')).addReportCommands,
  'serve host doctor': async () => (await import('./server/commands.js')).addServerCommands,
  'backup restore migrate rebuild accept-log': async () =>
    (await import('./server/data-commands.js')).addDataCommands,
  'task worker': async () => (await import('./tasks/commands.js')).addTaskCommands,
};
