import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { anthropicProvider, type Adapter, type Equipment } from '../adapter.js';
import { requireExecutable, requirePackageFile } from '../installed-files.js';
import { ClaudeDriver } from './driver.js';
import { history, PROJECT } from './history.js';
import { PLAN_TOOL, PLANS_FOLDER } from './questions.js';
import { possiblePaths, SKILLS_PLUGIN, TOOLS } from './tools.js';

const TITLE = 'Claude Code';
const SDK = '@anthropic-ai/claude-agent-sdk';
const CLOUDS = ['BEDROCK', 'VERTEX', 'FOUNDRY', 'MANTLE', 'ANTHROPIC_AWS', 'ANTHROPIC_GOOGLE_CLOUD'];

const SETTINGS = {
  // Without this rule Claude Code runs what it takes to be harmless, unasked.
  permissions: { ask: ['*'] },
  // Those that come with it lean on subagents, and a skill's inline commands would not be shown to anyone.
  disableBundledSkills: true,
  disableSkillShellExecution: true,
  // It would first ask Anthropic about each site, which the network rules would put to a person.
  skipWebFetchPreflight: true,
};

export const claudeCode: Adapter = {
  title: TITLE,
  tools: TOOLS,
  plansFolder: PLANS_FOLDER,
  settingsNames: ['.claude', '.claude.json', '.mcp.json'],
  possiblePaths,
  speaksToAnthropic: () => true,
  logins: [
    ...['ANTHROPIC_AUTH_TOKEN', 'CLAUDE_CODE_OAUTH_TOKEN', 'ANTHROPIC_FEDERATION_RULE_ID'],
    ...CLOUDS.map((cloud) => `CLAUDE_CODE_USE_${cloud}`),
  ],
  findProvider: (_model, env) =>
    CLOUDS.some((cloud) => env[`CLAUDE_CODE_USE_${cloud}`])
      ? null
      : anthropicProvider(env, 'CLAUDE_CODE_OAUTH_TOKEN'),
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

  async prepare({ model, modelUrl, equipment, trustWorkspace, nativeSession, resume, folders }) {
    await symlink(folders.history, join(folders.config, 'projects'));
    return {
      args: [
        ...['--print', '--input-format', 'stream-json', '--output-format', 'stream-json', '--verbose'],
        ...['--include-partial-messages', '--model', model],
        ...['--permission-prompt-tool', 'stdio', '--permission-mode', 'default'],
        ...['--settings', JSON.stringify(SETTINGS)],
        ...(await equipmentArgs(equipment, folders.config, trustWorkspace)),
        ...['--strict-mcp-config', '--setting-sources', 'project,local'],
        // Instructions still come from the workspace. Settings, hooks and skills then come from a folder that has
        // none, and in which the agent cannot write.
        ...(trustWorkspace ? [] : ['--project-config-root', dirname(folders.config)]),
        ...[resume ? '--resume' : '--session-id', nativeSession],
      ],
      env: {
        ...(modelUrl && { ANTHROPIC_BASE_URL: modelUrl }),
        // Behind any other address it would do without some of what Anthropic's API offers.
        ...(modelUrl?.endsWith('/api.anthropic.com') && { _CLAUDE_CODE_ASSUME_FIRST_PARTY_BASE_URL: '1' }),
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

async function equipmentArgs(
  { thinking, tools = [], mcpServers, skills }: Equipment,
  configFolder: string,
  trustWorkspace: boolean,
): Promise<string[]> {
  const hasSkills = skills.length > 0 || trustWorkspace;
  const args = ['--tools', [...tools, PLAN_TOOL, ...(hasSkills ? ['Skill'] : [])].join(',')];
  if (thinking === 'off') args.push('--thinking', 'disabled');
  else args.push('--thinking-display', 'summarized', ...(thinking ? ['--effort', thinking] : []));

  if (Object.keys(mcpServers).length > 0) {
    // In a file, since every user of the machine can read a process's arguments.
    const file = join(configFolder, 'mcp.json');
    await writeFile(file, JSON.stringify({ mcpServers }));
    args.push('--mcp-config', file);
  }
  if (skills.length > 0) {
    const plugin = join(configFolder, SKILLS_PLUGIN);
    await mkdir(join(plugin, 'skills'), { recursive: true });
    for (const folder of skills) await symlink(folder, join(plugin, 'skills', basename(folder)));
    args.push('--plugin-dir', plugin);
  }
  return args;
}
