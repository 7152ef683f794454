import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { POLICY_MODES } from '../../contracts/index.js';
import { isObject } from '../../contracts/json-values.js';
import type { Equipment, McpServerConfig } from '../harnesses/adapter.js';
import { ADAPTERS, HARNESSES } from '../harnesses/adapters.js';
import { builtInTools } from '../harnesses/seat-tools.js';
import { isInside, isPersonalSetting, physicalPath, resolvePath } from '../paths.js';
import { parseRule } from '../policy/command-rules.js';
import type { SeatPolicy } from '../policy/seat-policy.js';
import type { SandboxSettings } from '../sandbox/settings.js';
import type { ConfigFile } from './config-file.js';
import {
  HttpServerSection,
  PolicySection,
  SandboxSection,
  SeatSection,
  StdioServerSection,
} from './config-sections.js';
import type { HostConfig, SeatConfig } from './host-config.js';
import { DEFAULT_MODEL, USUAL_MODELS } from './seat-environment.js';

const MCP_SERVER_NAME = /^[A-Za-z][\w-]*$/;

export function readSeat(file: ConfigFile, id: string, value: unknown): SeatConfig {
  const key = `seats.${id}`;
  const given = value ?? {};
  const namedAfterHarness = HARNESSES.some((harness) => harness === id) && isObject(given);
  const seat = file.section(SeatSection, key, namedAfterHarness ? { harness: id, ...given } : given);
  const { title, definitions } = ADAPTERS[seat.harness];
  if (seat.subagents.length > 0 && !definitions.folders.some((folder) => basename(folder) === 'agents'))
    throw file.fault(`${key}.subagents`, `is not read by ${title}`, 'Remove it.');
  return {
    id,
    harness: seat.harness,
    ...readModels(file, key, seat),
    commands: readFolders(file, `${key}.commands`, seat.commands),
    subagents: readFolders(file, `${key}.subagents`, seat.subagents),
    ...(seat.executable && { executable: resolvePath(dirname(file.path), seat.executable) }),
    policy: readPolicy(file, `${key}.policy`, seat.policy),
    ...readEquipment(file, key, seat),
    env: seat.env,
    secrets: seat.secrets,
    trustWorkspace: seat.trustWorkspace,
    users: seat.users ?? null,
    ...(seat.budget && { budget: seat.budget }),
    idleStopSeconds: seat.idleStopSeconds,
    ...readSandbox(file, key, seat.sandbox),
  };
}

/** Of a seat or a workspace. */
export function readSandbox(file: ConfigFile, owner: string, value: unknown): { sandbox?: SandboxSettings } {
  const key = `${owner}.sandbox`;
  if (value === null) return {};
  if (value === 'off')
    throw file.fault(key, 'cannot be off', 'Write "sandbox: off" at the top level, for the whole host.');
  const { read, write, network, memoryMb, processes } = file.section(SandboxSection, key, value);
  const absolute = (path: string): string => resolvePath(dirname(file.path), path);
  // The sandbox would pass over it in silence.
  const missing = [...read, ...write].map(absolute).find((path) => !existsSync(path));
  if (missing)
    throw file.fault(key, `names ${missing}, which does not exist`, 'Create it, or correct the path.');
  const hosts = network === 'open' ? ['*'] : network;
  const limits = { ...(memoryMb && { memoryMb }), ...(processes && { processes }) };
  return { sandbox: { read: read.map(absolute), write: write.map(absolute), hosts, ...limits } };
}

function readPolicy(file: ConfigFile, key: string, value: unknown): SeatPolicy {
  const given = typeof value === 'string' ? { mode: value } : value;
  const { mode: named, modes, allow, deny } = file.section(PolicySection, key, given);
  for (const [list, rules] of Object.entries({ allow, deny })) {
    const unusable = rules.find((rule) => !parseRule(rule));
    if (unusable === undefined) continue;
    const remedy = 'Write one command in plain words, with an optional * as its last word: git diff *';
    throw file.fault(`${key}.${list}`, `has an unusable rule, ${JSON.stringify(unusable)}`, remedy);
  }
  const mode = named ?? 'ask';
  const permitted = modes ?? ['ask', 'auto-edit', named ?? 'sandboxed'];
  if (!permitted.includes(mode))
    throw file.fault(`${key}.modes`, `lacks the seat's own mode, ${mode}`, 'Add it, or choose another mode.');
  const policy = { mode, modes: POLICY_MODES.filter((each) => permitted.includes(each)), allow, deny };
  return !named && permitted.includes('sandboxed') ? { ...policy, worktreeMode: 'sandboxed' } : policy;
}

/** A harness passes over what it does not know in silence, so each mistake is caught here. */
function readEquipment(file: ConfigFile, key: string, seat: SeatSection): Equipment {
  const { thinking, tools, mcpServers } = seat;
  const { title } = ADAPTERS[seat.harness];
  const known = builtInTools(seat.harness);
  const unknown = tools?.find((tool) => !known.includes(tool));
  if (unknown !== undefined) {
    const problem = `has ${JSON.stringify(unknown)}, which a seat of ${title} cannot offer`;
    throw file.fault(`${key}.tools`, problem, `Choose from ${known.join(', ')}.`);
  }
  const servers = Object.entries(mcpServers ?? {}).map(([name, value]): [string, McpServerConfig] => [
    name,
    readMcpServer(file, `${key}.mcpServers`, name, value, [...seat.env, ...seat.secrets]),
  ]);
  return {
    ...(thinking && { thinking }),
    ...(tools && { tools }),
    mcpServers: Object.fromEntries(servers),
    skills: readSkills(file, `${key}.skills`, seat.skills),
  };
}

/** What a seat names is read with no approval, so an agent must not be able to change it, or swap it for a link. */
export async function requireSkillsApart(
  file: ConfigFile,
  { seats, workspaces }: Pick<HostConfig, 'seats' | 'workspaces'>,
  dataDir: string,
): Promise<void> {
  const places = await Promise.all([dataDir, ...workspaces.map(({ path }) => path)].map(physicalPath));
  for (const { id, skills, commands = [], subagents = [], customModels } of seats) {
    const modelsFile = customModels ? [customModels.file] : [];
    for (const [key, paths] of Object.entries({ skills, commands, subagents, modelsFile })) {
      // The host reads the others itself, so the data folder suits them well.
      const offLimits = key === 'skills' ? places : places.slice(1);
      for (const path of paths) {
        const ways = [path, await physicalPath(path)];
        const place = offLimits.find((each) => ways.some((way) => isInside(each, way)));
        if (!place || (key !== 'skills' && (await isPersonalSetting(place, ways[1] as string)))) continue;
        const problem = `has ${path}, inside ${place === places[0] ? 'the data folder' : 'a workspace'}`;
        throw file.fault(`seats.${id}.${key}`, problem, 'Keep it where no agent can write.');
      }
    }
  }
}

function readMcpServer(
  file: ConfigFile,
  key: string,
  name: string,
  value: unknown,
  passed: string[],
): McpServerConfig {
  if (!MCP_SERVER_NAME.test(name)) {
    const remedy = 'Use letters, digits, dashes and underscores, starting with a letter.';
    throw file.fault(key, `has an unusable name, ${JSON.stringify(name)}`, remedy);
  }
  const place = `${key}.${name}`;
  const server =
    isObject(value) && 'url' in value
      ? file.section(HttpServerSection, place, value)
      : file.section(StdioServerSection, place, value);
  const used = JSON.stringify(server).match(/(?<=\$\{)\w+(?=\})/g);
  const missing = used?.find((variable) => !passed.includes(variable));
  if (missing === undefined) return server;
  throw file.fault(place, `uses ${missing}, which the seat does not pass on`, 'Add it to env or secrets.');
}

function readSkills(file: ConfigFile, key: string, given: string[]): string[] {
  const skills = given.map((path) => resolvePath(dirname(file.path), path));
  const empty = skills.find((folder) => !existsSync(join(folder, 'SKILL.md')));
  if (empty) throw file.fault(key, `has ${empty}, which holds no SKILL.md`, "Name each skill's own folder.");
  if (new Set(skills.map((folder) => basename(folder))).size === skills.length) return skills;
  throw file.fault(key, 'has two folders of one name', 'Rename one of them.');
}

function readFolders(file: ConfigFile, key: string, given: string[]): string[] {
  const folders = given.map((path) => resolvePath(dirname(file.path), path));
  const missing = folders.find((folder) => !statSync(folder, { throwIfNoEntry: false })?.isDirectory());
  if (missing)
    throw file.fault(key, `has ${missing}, which is no folder`, 'Name a folder of Markdown files.');
  return folders;
}

/** A seat that names its model permits no other, unless it lists them. */
function readModels(file: ConfigFile, key: string, seat: SeatSection): Partial<SeatConfig> {
  const { title, readModelsFile } = ADAPTERS[seat.harness];
  const [model = DEFAULT_MODEL, ...others] = seat.model
    ? [seat.model, ...(seat.models ?? [])]
    : (seat.models ?? USUAL_MODELS);
  const models = { model, models: others, thinkingLevels: seat.thinkingLevels };
  if (!seat.modelsFile) return models;
  if (!readModelsFile) throw file.fault(`${key}.modelsFile`, `is not read by ${title}`, 'Remove it.');
  try {
    const path = resolvePath(dirname(file.path), seat.modelsFile);
    return { ...models, customModels: readModelsFile(path, [model, ...others]) };
  } catch (error) {
    throw file.fault(`${key}.modelsFile`, `cannot be used: ${(error as Error).message}`, 'Correct it.');
  }
}
