import { execFile } from 'node:child_process';
import { constants, existsSync } from 'node:fs';
import { realpath, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { DecklogError } from '../../../contracts/index.js';
import { spellingsOf } from '../../paths.js';
import { SEAT_FOLDER, type Adapter, type Engine, type Equipment } from '../adapter.js';
import { findInstalled, requireExecutable, requirePackageFile } from '../installed-files.js';
import { definitions, SKILL_FOLDERS } from './controls.js';
import { PiDriver } from './driver.js';
import { extensionSource, PROVIDER_EXTENSION } from './extension.js';
import { followWorkspace, history, SESSION_FILE } from './history.js';
import { PLAN_EXTENSION } from './questions.js';
import { readModelsFile } from './models-file.js';
import { findProvider, loginsOf, partsOf, providersOf, relayVariables } from './providers.js';

const PACKAGE = '@earendil-works/pi-coding-agent';
const UNICODE_SPACES = /[\u00A0\u2000-\u200A\u202F\u205F\u3000]/g;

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
  loginsOf,
  readModelsFile,
  definitions,
  history,
  drive: (ports) => new PiDriver(ports),

  async prepare(setup) {
    const { model, modelUrls, equipment, workspace, trustWorkspace, resume, folders } = setup;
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
    await writeFile(
      join(folders.config, 'models.json'),
      JSON.stringify({ providers: await providersOf(setup) }),
    );
    const { provider, id } = partsOf(model);
    return {
      args: [
        ...['--mode', 'rpc', '--model', `${provider}/${id}`],
        ...['--extension', extension, '--extension', providerExtension, '--extension', planExtension],
        ...['--session-dir', folders.history, '--session', session],
        ...['--prompt-template', join(folders.definitions, SEAT_FOLDER, 'commands')],
        ...(trustWorkspace ? ['--approve'] : textOnlyArgs(workspace, folders.definitions)),
        ...(await equipmentArgs(equipment, folders.config)),
      ],
      env: {
        ...relayVariables(modelUrls),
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

function textOnlyArgs(workspace: string, copies: string): string[] {
  const present = (flag: string, root: string, folders: string[]): string[] =>
    folders.flatMap((folder) => (existsSync(join(root, folder)) ? [flag, join(root, folder)] : []));
  return [
    ...['--no-approve', '--no-extensions', '--no-skills', '--no-prompt-templates'],
    ...present('--prompt-template', copies, definitions.folders),
    ...present('--skill', workspace, SKILL_FOLDERS),
  ];
}

async function equipmentArgs(
  { tools, mcpServers, skills }: Equipment,
  configFolder: string,
): Promise<string[]> {
  const args = skills.flatMap((folder) => ['--skill', folder]);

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

const VERSION_TIMEOUT_MS = 10_000;

const fitNodes = new Set<string>();

/** pi 1.x crashes at import on a Node before 22.19, on which Decklog itself runs well. */
export async function findPiNode({ DECKLOG_PI_NODE, PATH }: NodeJS.ProcessEnv): Promise<string> {
  if (isFit(process.version)) return process.execPath;
  const fetched = join(dirname(findInstalled('dist') ?? '/'), '.tools/bin/node');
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
