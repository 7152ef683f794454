import type { ThinkingLevel } from '../../contracts/index.js';
import type { Service } from '../sandbox/relay.js';
import type { Driver, DriverPorts } from './driver.js';
import type { Fields, HistoryFormat } from './history-format.js';

/** All that the host knows of one kind of harness. */
export interface Adapter {
  /** The name that people know it by. */
  title: string;
  /** Its own tools, by name. Each call of one passes the gate. A seat that names none gets them all. */
  tools: Record<string, Tool>;
  /** The folder, within its config folder, in which it has its model write a plan. */
  plansFolder?: string;
  /** The names of the files and folders of a workspace that configure it. */
  settingsNames: string[];
  /** Every absolute path that it may take a tool's argument to mean, or null if that cannot be known. */
  possiblePaths(workspace: string, given: string): string[] | null;
  /** Throws a DecklogError, with no path in it, if the harness cannot run here. */
  findEngine(executable: string | undefined, hostEnv: NodeJS.ProcessEnv): Promise<Engine>;
  /** The variables that each log in to a model, the one that wins first. None if it needs none that is known. */
  loginsOf: (model: string) => string[];
  /** Null if the harness must hold the login itself. */
  findProvider(
    model: string,
    env: Record<string, string>,
    custom?: CustomModels,
  ): Promise<Provider | null> | Provider | null;
  /** Reads what a file of the harness's own says of these models. Throws the reason if it cannot. */
  readModelsFile?: (path: string, models: string[]) => CustomModels;
  definitions: DefinitionFormat;
  history: HistoryFormat;
  /** Fills the run's fresh config folder, and says how to start the harness. */
  prepare(setup: RunSetup): Promise<{ args: string[]; env: Record<string, string> }>;
  drive(ports: DriverPorts): Driver;
}

export interface FileTool {
  does: 'read' | 'search' | 'edit';
  pathKey: string;
  globKey?: string;
  /** It puts new content in place of all that the file held. */
  writesWhole?: true;
  /** The names of a program that it runs, one of which must be on PATH. */
  needs?: string[];
}

/** What the policy needs to know of a tool. A key is the name of an argument. */
export type Tool =
  | FileTool
  | { does: 'run'; commandKey: string }
  /** The harness itself connects, and so goes through the sandbox's proxy. */
  | { does: 'fetch' }
  /** The model's provider connects, wherever it likes. */
  | { does: 'browse' }
  /** It acts only through further calls, if at all. `escapes` names what of its arguments would lead out of the run. */
  | { does: 'organise'; escapes?: (args: Fields) => string | false }
  /** It comes with a seat's skills, whose names it takes after the prefix. A seat cannot name this tool. */
  | { does: 'load-skill'; skillKey: string; prefix: string };

export interface Engine {
  command: string;
  args: string[];
  /** A file whose content differs from one build of the harness to the next. */
  buildFile: string;
}

/** Where a model is, and the variables that may hold its key. */
export interface Provider {
  url: string;
  keys: string[];
  /** Those that may hold a key, besides the usual ones. */
  headers?: string[];
  /** More variables that stay outside the sandbox. */
  withheld?: RegExp;
  /** For a cloud whose login is no key: gives the headers with which a request goes on. */
  sign?: Service['sign'];
}

/** Providers that an operator has described. Their keys and headers are replaced by the names of variables. */
export interface CustomModels {
  file: string;
  providers: Record<string, CustomProvider>;
  /** The models whose key or address is its own. */
  logsIn: string[];
  /** Those of the host that it refers to. */
  variables: string[];
  /** Gives the values of the variables that it has made up, and those of them that are secret. */
  resolve(hostEnv: NodeJS.ProcessEnv): Promise<{ env: Record<string, string>; secrets: string[] }>;
}

export interface CustomProvider {
  baseUrl?: string;
  apiKey?: string;
  headers?: Record<string, string>;
  models?: ({ id: string } & CustomProvider)[];
  modelOverrides?: Record<string, CustomProvider>;
}

/** How a workspace keeps its commands, skills and subagents. */
export interface DefinitionFormat {
  /** Those of which the harness is given a copy, unless the workspace is trusted. */
  folders: string[];
  /** The keys of front matter that neither run anything nor permit anything. */
  harmlessKeys: string[];
  /** Whether a running harness can read them again without reading its settings too. */
  canReload: boolean;
  /** What to tell the model in place of a command that would not work as typed. The harness's own have no definition. */
  asPrompt?: (name: string, argument: string, definition?: Definition) => string | undefined;
}

/** Its front matter has only harmless keys, one to a line, each with its value as JSON. */
export interface Definition {
  header: string;
  body: string;
}

export function anthropicProvider(env: Record<string, string>, subscription: string): Provider {
  const url = env.ANTHROPIC_BASE_URL ?? 'https://api.anthropic.com';
  return { url, keys: ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', subscription] };
}

export interface RunSetup {
  model: string;
  /** Those that the seat permits. */
  models: string[];
  /** By model, in place of its provider's own address. */
  modelUrls: Map<string, string>;
  customModels?: CustomModels;
  equipment: Equipment;
  workspace: string;
  trustWorkspace: boolean;
  nativeSession: string;
  resume: boolean;
  folders: RunFolders;
  env: Record<string, string>;
}

/**
 * The agent can write inside each of these, but not in the folder that holds them, so it cannot swap one for a
 * link. Those from which a harness takes settings or code are new for each run.
 */
export interface RunFolders {
  /** Kept from run to run. */
  history: string;
  /** Kept from run to run. */
  attachments: string;
  config: string;
  /** Commands, skills and subagents. In the sandbox it is read-only. */
  definitions: string;
  home: string;
  temporary: string;
}

/** In the shape that harnesses read. They expand `${NAME}` in `env` and `headers` themselves. */
export type McpServerConfig =
  | { type: 'stdio'; command: string; args: string[]; env: Record<string, string> }
  | { type: 'http'; url: string; headers: Record<string, string> };

/** What the agent works with. Where a setting is left out, the adapter has a default. */
export interface Equipment {
  thinking?: ThinkingLevel;
  /** Built-in tools, by the harness's own names. */
  tools?: string[];
  mcpServers: Record<string, McpServerConfig>;
  /** Absolute paths of folders that each hold a SKILL.md. */
  skills: string[];
}

/** The folder of a run's `definitions` that holds the seat's own `commands`, `skills` and `agents`. */
export const SEAT_FOLDER = 'seat';
