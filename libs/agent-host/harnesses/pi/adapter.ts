import { constants } from 'node:fs';
import { realpath, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Adapter, Engine, Equipment } from '../adapter.js';
import { requireExecutable, requirePackageFile } from '../installed-files.js';
import { PiDriver } from './driver.js';
import { extensionSource, PROVIDER_EXTENSION } from './extension.js';
import { followWorkspace } from './history.js';
import { findPiNode } from './pi-node.js';

const PACKAGE = '@earendil-works/pi-coding-agent';
const HISTORY_FILE = 'session.jsonl';
const DEFAULT_TOOLS = ['bash', 'read', 'edit', 'write'];
const UNTRUSTED = ['--no-approve', '--no-extensions', '--no-skills'];

const SETTINGS = {
  // About four minutes in all, like Claude Code. pi's own three retries give up after 14 s.
  retry: { maxRetries: 10, maxAgentDelayMs: 32_000 },
  // Those requests are billed, and come with no message whose usage could be counted.
  cacheWarming: 'off',
};

export const pi: Adapter = {
  title: 'pi',
  builtInTools: [...DEFAULT_TOOLS, 'grep', 'find', 'ls'],
  defaultTools: DEFAULT_TOOLS,
  findEngine,
  speaksToAnthropic: (model) => withProvider(model).startsWith('anthropic/'),
  logins: ['ANTHROPIC_AUTH_TOKEN', 'ANTHROPIC_OAUTH_TOKEN', 'ANTHROPIC_FEDERATION_RULE_ID'],
  historyFile: () => HISTORY_FILE,
  beginsHistory: (line) => 'type' in line && line.type === 'session',
  drive: (ports) => new PiDriver(ports),

  async prepare({ model, equipment, workspace, trustWorkspace, resume, folders, env }) {
    const history = join(folders.history, HISTORY_FILE);
    if (resume) await followWorkspace(history, workspace, join(folders.config, 'moved'));
    const extension = join(folders.config, 'decklog.js');
    await writeFile(extension, extensionSource(workspace));
    const providerExtension = join(folders.config, 'decklog-provider.js');
    await writeFile(providerExtension, PROVIDER_EXTENSION);
    await writeFile(join(folders.config, 'settings.json'), JSON.stringify(SETTINGS));
    if (env.ANTHROPIC_BASE_URL) {
      // Changing only the address keeps pi's catalogue of models, and so their prices.
      const providers = { anthropic: { baseUrl: env.ANTHROPIC_BASE_URL } };
      await writeFile(join(folders.config, 'models.json'), JSON.stringify({ providers }));
    }
    return {
      args: [
        ...['--mode', 'rpc', '--model', withProvider(model)],
        ...['--extension', extension, '--extension', providerExtension],
        ...['--session-dir', folders.history, '--session', history],
        ...['--no-prompt-templates', ...(trustWorkspace ? ['--approve'] : UNTRUSTED)],
        ...(await equipmentArgs(equipment, folders.config)),
      ],
      env: {
        PI_CODING_AGENT_DIR: folders.config,
        PI_OFFLINE: '1',
        PI_SKIP_VERSION_CHECK: '1',
        PI_TELEMETRY: '0',
      },
    };
  },
};

async function findEngine(
  { executable }: { executable?: string },
  hostEnv: NodeJS.ProcessEnv,
): Promise<Engine> {
  if (!executable) {
    const script = requirePackageFile('pi', PACKAGE, 'dist/bundle/cli.js');
    const buildFile = requirePackageFile('pi', PACKAGE, 'package.json');
    return { command: await findPiNode(hostEnv), args: [script], buildFile };
  }
  const file = await realpath(await requireExecutable(executable, hostEnv.PATH, constants.R_OK));
  // The first line of a script would pick the Node on PATH, which may be too old.
  if (/\.[cm]?js$/.test(file)) return { command: await findPiNode(hostEnv), args: [file], buildFile: file };
  return { command: await requireExecutable(file), args: [], buildFile: file };
}

function withProvider(model: string): string {
  return model.includes('/') ? model : `anthropic/${model}`;
}

export async function equipmentArgs(
  { thinking, tools, mcpServers, skills }: Equipment,
  configFolder: string,
): Promise<string[]> {
  const args = skills.flatMap((folder) => ['--skill', folder]);
  if (thinking) args.push('--thinking', thinking);

  // By default pi hides these tools behind scripts, and a person would be shown a script in place of each call.
  const servers = Object.entries(mcpServers).map(
    ([name, server]) => [name, { ...server, exposure: 'direct' }] as const,
  );
  if (servers.length > 0) {
    await writeFile(
      join(configFolder, 'mcp.json'),
      JSON.stringify({ mcpServers: Object.fromEntries(servers) }),
    );
    args.push('--extension', 'builtin:mcp');
  }
  if (tools) args.push('--tools', [...tools, 'mcp__*'].join(','));
  return args;
}
