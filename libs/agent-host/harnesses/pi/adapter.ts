import { constants } from 'node:fs';
import { realpath, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { spellingsOf } from '../../paths.js';
import type { Adapter, Engine, Equipment } from '../adapter.js';
import { requireExecutable, requirePackageFile } from '../installed-files.js';
import { PiDriver } from './driver.js';
import { extensionSource, PROVIDER_EXTENSION } from './extension.js';
import { followWorkspace, history, SESSION_FILE } from './history.js';
import { findPiNode } from './pi-node.js';
import { findProvider, providerOf, withProvider } from './providers.js';

const PACKAGE = '@earendil-works/pi-coding-agent';
const UNICODE_SPACES = /[\u00A0\u2000-\u200A\u202F\u205F\u3000]/g;
const UNTRUSTED = ['--no-approve', '--no-extensions', '--no-skills'];

const SETTINGS = {
  // About four minutes in all. pi's own three retries give up after 14 s.
  retry: { maxRetries: 10, maxAgentDelayMs: 32_000 },
  // Those requests are billed, and come with no message whose usage could be counted.
  cacheWarming: 'off',
};

export const pi: Adapter = {
  title: 'pi',
  tools: {
    bash: { does: 'run', commandKey: 'command' },
    read: { does: 'read', pathKey: 'path' },
    edit: { does: 'edit', pathKey: 'path' },
    write: { does: 'edit', pathKey: 'path', writesWhole: true },
    grep: { does: 'search', pathKey: 'path', globKey: 'glob' },
    find: { does: 'search', pathKey: 'path', globKey: 'pattern' },
    ls: { does: 'search', pathKey: 'path' },
  },
  defaultTools: ['bash', 'read', 'edit', 'write'],
  settingsNames: ['.pi', '.agents'],
  possiblePaths,
  findEngine,
  findProvider,
  speaksToAnthropic: (model) => providerOf(model) === 'anthropic',
  logins: ['ANTHROPIC_AUTH_TOKEN', 'ANTHROPIC_OAUTH_TOKEN', 'ANTHROPIC_FEDERATION_RULE_ID'],
  history,
  drive: (ports) => new PiDriver(ports),

  async prepare({ model, modelUrl, equipment, workspace, trustWorkspace, resume, folders, env }) {
    const session = join(folders.history, SESSION_FILE);
    if (resume) await followWorkspace(session, workspace, join(folders.config, 'moved'));
    const extension = join(folders.config, 'decklog.js');
    await writeFile(extension, extensionSource(workspace));
    const providerExtension = join(folders.config, 'decklog-provider.js');
    await writeFile(providerExtension, PROVIDER_EXTENSION);
    await writeFile(join(folders.config, 'settings.json'), JSON.stringify(SETTINGS));
    const provider = providerOf(model);
    const baseUrl = modelUrl ?? (provider === 'anthropic' && env.ANTHROPIC_BASE_URL);
    if (baseUrl) {
      // Changing only the address keeps pi's catalogue of models, and so their prices.
      const providers = { [provider]: { baseUrl } };
      await writeFile(join(folders.config, 'models.json'), JSON.stringify({ providers }));
    }
    return {
      args: [
        ...['--mode', 'rpc', '--model', withProvider(model)],
        ...['--extension', extension, '--extension', providerExtension],
        ...['--session-dir', folders.history, '--session', session],
        ...['--no-prompt-templates', ...(trustWorkspace ? ['--approve'] : UNTRUSTED)],
        ...(await equipmentArgs(equipment, folders.config)),
      ],
      env: {
        ...(modelUrl && provider === 'anthropic' && { ANTHROPIC_BASE_URL: modelUrl }),
        ...(modelUrl && provider === 'azure' && { AZURE_OPENAI_BASE_URL: modelUrl }),
        PI_CODING_AGENT_DIR: folders.config,
        PI_OFFLINE: '1',
        PI_SKIP_VERSION_CHECK: '1',
        PI_TELEMETRY: '0',
      },
    };
  },
};

async function findEngine(executable: string | undefined, hostEnv: NodeJS.ProcessEnv): Promise<Engine> {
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

function possiblePaths(workspace: string, given: string): string[] | null {
  const path = given.replace(UNICODE_SPACES, ' ').replace(/^@/, '');
  // `~` is the harness's own home folder, which is not the workspace.
  if (/^~(\/|$)/.test(path)) return null;
  return spellingsOf(resolve(workspace, path.startsWith('file://') ? fileURLToPath(path) : path), workspace);
}

async function equipmentArgs(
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
    const settings = { mcpServers: Object.fromEntries(servers) };
    await writeFile(join(configFolder, 'mcp.json'), JSON.stringify(settings));
    args.push('--extension', 'builtin:mcp');
  }
  if (tools) args.push('--tools', [...tools, 'mcp__*'].join(','));
  return args;
}
