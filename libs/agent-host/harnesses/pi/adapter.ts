import { execFile } from 'node:child_process';
import { constants } from 'node:fs';
import { readFile, realpath, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { DecklogError } from '../../../contracts/index.js';
import { spellingsOf } from '../../paths.js';
import { anthropicProvider, type Adapter, type Engine, type Equipment, type Provider } from '../adapter.js';
import { findInstalled, requireExecutable, requirePackageFile } from '../installed-files.js';
import { PiDriver } from './driver.js';
import { extensionSource, PROVIDER_EXTENSION } from './extension.js';
import { followWorkspace, history, SESSION_FILE } from './history.js';
import { PLAN_EXTENSION } from './questions.js';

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
    grep: { does: 'search', pathKey: 'path', globKey: 'glob', needs: ['rg'] },
    find: { does: 'search', pathKey: 'path', globKey: 'pattern', needs: ['fd', 'fdfind'] },
    ls: { does: 'search', pathKey: 'path' },
  },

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
    const planExtension = join(folders.config, 'decklog-plan.js');
    await writeFile(planExtension, PLAN_EXTENSION);
    await writeFile(
      join(folders.config, 'settings.json'),
      JSON.stringify({ ...SETTINGS, defaultTools: equipment.tools }),
    );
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
        ...['--extension', extension, '--extension', providerExtension, '--extension', planExtension],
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
  // `--tools` would also leave out those of extensions.
  const unwanted = Object.keys(pi.tools).filter((name) => !tools?.includes(name));
  args.push('--exclude-tools', [...unwanted, 'powershell'].join(','));
  return args;
}

const CATALOGUES = ['', '/pi-coding-agent/node_modules/@earendil-works'].map(
  (nesting) => `node_modules/@earendil-works${nesting}/pi-ai/dist/providers/data`,
);
/** These sign each request, or trade a file for a token, so the harness needs the login itself. */
const CLOUDS = ['amazon-bedrock', 'google-vertex'];
/** A key's variable begins with the first word of its provider's name, except for these. */
const KEY_PREFIXES: Partial<Record<string, string>> = {
  google: 'GEMINI',
  vercel: 'AI_GATEWAY',
  moonshotai: 'MOONSHOT',
  huggingface: 'HF',
  github: 'COPILOT',
};

export function withProvider(model: string): string {
  return model.includes('/') ? model : `anthropic/${model}`;
}

export function providerOf(model: string): string {
  return withProvider(model).replace(/\/.*/, '');
}

export async function findProvider(model: string, env: Record<string, string>): Promise<Provider | null> {
  const provider = providerOf(model);
  if (provider === 'anthropic') return anthropicProvider(env, 'ANTHROPIC_OAUTH_TOKEN');
  if (CLOUDS.includes(provider)) return null;
  const listed =
    provider === 'azure' ? azureUrl(env) : await listedUrl(provider, model.slice(provider.length + 1));
  const url = listed?.replace(/\{(\w+)\}/g, (_, name: string) => env[name] ?? '');
  const word = provider.replace(/-.*/, '');
  const isKey = new RegExp(`^${KEY_PREFIXES[word] ?? word.toUpperCase()}_(\\w+_)?(API_KEY|TOKEN)$`);
  return url ? { url, keys: Object.keys(env).filter((name) => isKey.test(name)) } : null;
}

async function listedUrl(provider: string, id: string): Promise<string | undefined> {
  const [file] = CATALOGUES.flatMap((folder) => findInstalled(`${folder}/${provider}.json`) ?? []);
  if (!file) return undefined;
  const byApi = JSON.parse(await readFile(file, 'utf8')) as Record<
    string,
    Record<string, { id: string; baseUrl: string }>
  >;
  const models = Object.values(byApi).flatMap((each) => Object.values(each));
  return (models.find((each) => each.id === id) ?? models.find((each) => each.id.includes(id)) ?? models[0])
    ?.baseUrl;
}

/** pi completes the address of one of Azure's own hosts, which it would not know behind another. */
function azureUrl({
  AZURE_OPENAI_BASE_URL: url,
  AZURE_OPENAI_RESOURCE_NAME: name,
}: Record<string, string>): string | undefined {
  const given = url ?? (name && `https://${name}.openai.azure.com`);
  return given?.replace(/(?<=\.azure\.com)(\/openai(\/v1\/responses\b.*)?)?\/*$/, '/openai/v1');
}

const VERSION_TIMEOUT_MS = 10_000;

const fitNodes = new Set<string>();

/** pi 1.x crashes at import on a Node before 22.19, on which Decklog itself runs well. */
export async function findPiNode({ DECKLOG_PI_NODE, PATH }: NodeJS.ProcessEnv): Promise<string> {
  if (isFit(process.version)) return process.execPath;
  const fetched = join(dirname(findInstalled('package.json') ?? '/'), '.tools/bin/node');
  const node = await requireExecutable(DECKLOG_PI_NODE || fetched, PATH).catch(() => null);
  if (node && (fitNodes.has(node) || isFit(await versionOf(node)))) {
    fitNodes.add(node);
    return node;
  }
  throw new DecklogError(
    'unavailable',
    DECKLOG_PI_NODE
      ? 'pi needs Node 22.19 or later, and DECKLOG_PI_NODE does not name one.'
      : `pi needs Node 22.19 or later, and Decklog runs on ${process.version}.`,
    'Run Decklog on a newer Node, or set DECKLOG_PI_NODE to the path of one.',
  );
}

function versionOf(node: string): Promise<string> {
  return promisify(execFile)(node, ['--version'], { env: {}, timeout: VERSION_TIMEOUT_MS }).then(
    ({ stdout }) => stdout,
    () => '',
  );
}

function isFit(version: string): boolean {
  const [major = 0, minor = 0] = version.slice(1).split('.').map(Number);
  return major > 22 || (major === 22 && minor >= 19);
}
