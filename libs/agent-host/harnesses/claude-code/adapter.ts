import { symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { SEAT_FOLDER, type Adapter, type Equipment } from '../adapter.js';
import { requireExecutable, requirePackageFile } from '../installed-files.js';
import { definitions, trustSettings } from './controls.js';
import { ClaudeDriver } from './driver.js';
import { history, PROJECT } from './history.js';
import { PLAN_TOOL, PLANS_FOLDER } from './questions.js';
import { findProvider, LOGINS, relayVariables } from './providers.js';
import { possiblePaths, TOOLS } from './tools.js';

const TITLE = 'Claude Code';
const SDK = '@anthropic-ai/claude-agent-sdk';

export const claudeCode: Adapter = {
  title: TITLE,
  tools: TOOLS,
  plansFolder: PLANS_FOLDER,
  settingsNames: ['.claude', '.claude.json', '.mcp.json'],
  possiblePaths,
  loginsOf: () => LOGINS,
  findProvider,
  definitions,
  history,
  drive: (ports) => new ClaudeDriver(ports),

  async findEngine(executable, { PATH }) {
    if (executable) {
      const command = await requireExecutable(executable, PATH);
      return { command, args: [], buildFile: command };
    }
    const command = requirePackageFile(TITLE, `${SDK}-${process.platform}-${process.arch}`, 'claude');
    // The manifest holds the checksum of the program, which is too large to hash at each start.
    return { command, args: [], buildFile: requirePackageFile(TITLE, SDK, 'manifest.json') };
  },

  async prepare({
    model,
    models,
    modelUrls,
    equipment,
    trustWorkspace,
    nativeSession,
    resume,
    folders,
    env,
  }) {
    const modelUrl = modelUrls.get(model);
    const settings = {
      // It also binds a command or a subagent that names a model.
      availableModels: models,
      // It would first ask Anthropic about each site, which the network rules would put to a person.
      skipWebFetchPreflight: true,
      ...trustSettings(trustWorkspace, [...Object.keys(TOOLS), PLAN_TOOL]),
    };
    await symlink(folders.history, join(folders.config, 'projects'));
    return {
      args: [
        ...['--print', '--input-format', 'stream-json', '--output-format', 'stream-json', '--verbose'],
        ...['--include-partial-messages', '--model', model],
        ...['--permission-prompt-tool', 'stdio', '--permission-mode', 'default'],
        ...['--settings', JSON.stringify(settings)],
        ...(await equipmentArgs(equipment, folders.config)),
        ...['--plugin-dir', join(folders.definitions, SEAT_FOLDER)],
        ...['--setting-sources', 'project,local'],
        // Instructions still come from the workspace. All else then comes from the host's copy, which is only text.
        ...(trustWorkspace ? [] : ['--strict-mcp-config', '--project-config-root', folders.definitions]),
        ...[resume ? '--resume' : '--session-id', nativeSession],
      ],
      env: {
        ...(modelUrl && relayVariables(modelUrl, env)),
        CLAUDE_CONFIG_DIR: folders.config,
        CLAUDE_CODE_TMPDIR: folders.temporary,
        CLAUDE_CODE_PROJECT_DIR_NAME: PROJECT,
        CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS: '1',
        // One call then holds the whole to-do list, and no tool is hidden behind a search.
        CLAUDE_CODE_ENABLE_TASKS: '0',
        ENABLE_TOOL_SEARCH: 'false',
        CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
        // A command then runs where the person who approves it would expect, whatever the one before it did.
        CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR: '1',
        DISABLE_TELEMETRY: '1',
        DISABLE_ERROR_REPORTING: '1',
        DISABLE_AUTOUPDATER: '1',
      },
    };
  },
};

async function equipmentArgs({ tools = [], mcpServers }: Equipment, configFolder: string): Promise<string[]> {
  const args = ['--tools', [...tools, PLAN_TOOL, 'Skill'].join(','), '--thinking-display', 'summarized'];

  if (Object.keys(mcpServers).length > 0) {
    // In a file, since every user of the machine can read a process's arguments.
    const file = join(configFolder, 'mcp.json');
    await writeFile(file, JSON.stringify({ mcpServers }));
    args.push('--mcp-config', file);
  }
  return args;
}
