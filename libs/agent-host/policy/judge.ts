import { lstat, realpath } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import type { Harness, PolicyVerdict, PolicyVerdicts } from '../../contracts/index.js';
import type { Adapter, Equipment, FileTool, RunFolders, Tool } from '../harnesses/adapter.js';
import { ADAPTERS } from '../harnesses/adapters.js';
import { fieldsOf, type Fields } from '../harnesses/history-format.js';
import { isInside, isPersonalSetting, physicalPath } from '../paths.js';
import { judgeCommand, onlyReads, readShell } from './command-rules.js';
import type { PolicyConfig, SeatPolicy } from './seat-policy.js';

export interface ToolCall {
  harness: Harness;
  tool: string;
  arguments: unknown;
}

/** What the host has given a run. */
export interface Lent {
  workspace: string;
  folders: RunFolders;
  /** The sandbox's allow list. */
  hosts: string[];
  skills: string[];
  /** No skill can run anything, or read what is outside the sandbox, so loading one is only reading. */
  skillsAreText?: boolean;
  mcpServers: Equipment['mcpServers'];
}

export async function judgeUnderEachMode(
  policy: SeatPolicy,
  lent: Lent,
  call: ToolCall,
): Promise<PolicyVerdicts> {
  const isSearchOpen = toolOf(call)?.does === 'browse' && policy.inSandbox && lent.hosts.includes('*');
  const otherwise = isSearchOpen ? { allow: true, rule: 'network: open' } : await judgeLent(lent, call);
  const verdicts: PolicyVerdicts = {};
  for (const mode of policy.modes) {
    const verdict = (await judge({ ...policy, mode }, lent.workspace, call, lent.mcpServers)) ?? otherwise;
    if (verdict) verdicts[mode] = verdict;
  }
  return verdicts;
}

/** The policy's answer to a tool call, or null where a person must give one. */
export async function judge(
  policy: PolicyConfig,
  workspace: string,
  call: ToolCall,
  mcpServers: Equipment['mcpServers'] = {},
): Promise<PolicyVerdict | null> {
  const [tool, args] = [toolOf(call), fieldsOf(call.arguments)];
  if (tool?.does === 'run') {
    const command = args[tool.commandKey];
    return typeof command === 'string' ? judgeCommand(policy, command) : null;
  }
  if (tool?.does === 'organise') {
    const escape = tool.escapes?.(args);
    return escape ? { allow: false, rule: `leaves the run: ${escape}` } : { allow: true, rule: 'harmless' };
  }
  if (tool?.does === 'fetch' && policy.inSandbox) return { allow: true, rule: 'network rules' };
  const ruled = judgeMcpTool(policy, call.tool);
  if (ruled) return ruled;
  const allowed = { allow: true, rule: `mode: ${policy.mode}` };
  if (policy.mode === 'auto') return allowed;
  if (policy.mode === 'sandboxed') {
    const staysInside = tool
      ? tool.does !== 'browse' && tool.does !== 'fetch'
      : isOfLocalServer(call.tool, mcpServers);
    return staysInside ? allowed : null;
  }
  if (!tool || !('pathKey' in tool) || (tool.does === 'edit' && policy.mode === 'ask')) return null;
  return (await isWithinWorkspace(ADAPTERS[call.harness], workspace, tool, args)) ? allowed : null;
}

/** What plan mode leaves to the policy. Of a tool that is not known, nothing can be said. */
export async function changesNothing(lent: Lent, call: ToolCall): Promise<boolean> {
  const tool = toolOf(call);
  if (tool?.does !== 'run') return tool?.does === 'edit' ? isOfPlan(lent, call, tool) : tool !== undefined;
  const command = fieldsOf(call.arguments)[tool.commandKey];
  const reading = typeof command === 'string' && readShell(command);
  return reading && reading.plain && onlyReads(reading.parts);
}

async function isOfPlan({ folders: { config } }: Lent, call: ToolCall, tool: FileTool): Promise<boolean> {
  const [adapter, args] = [ADAPTERS[call.harness], fieldsOf(call.arguments)];
  const isThere =
    adapter.plansFolder && dirname(String(args[tool.pathKey])) === join(config, adapter.plansFolder);
  return Boolean(isThere) && isWithinWorkspace(adapter, config, tool, args);
}

/** Whether a call would write over a file that is there now. Of what a sandbox hides, nothing is told. */
export async function wouldReplaceFile(
  call: ToolCall,
  workspace: string,
  inSandbox: boolean,
): Promise<boolean> {
  const tool = toolOf(call);
  const given = tool?.does === 'edit' && tool.writesWhole && fieldsOf(call.arguments)[tool.pathKey];
  if (typeof given !== 'string') return false;
  try {
    const folder = await realpath(workspace);
    const path = await realpath(
      ADAPTERS[call.harness].possiblePaths(folder, given)?.[0] ?? resolve(folder, given),
    );
    return !inSandbox || isInside(folder, path);
  } catch {
    return false;
  }
}

function toolOf({ harness, tool }: ToolCall): Tool | undefined {
  const { tools } = ADAPTERS[harness];
  return Object.hasOwn(tools, tool) ? tools[tool] : undefined;
}

/** A harness may spell a dash in the name of an MCP tool as an underscore. */
function undashed(name: string): string {
  return name.replaceAll('-', '_');
}

/** A server that the harness starts is in its sandbox. One with an address acts elsewhere, and may share a prefix. */
function isOfLocalServer(tool: string, servers: Equipment['mcpServers']): boolean {
  const owners = Object.entries(servers).filter(([name]) =>
    undashed(tool).startsWith(`mcp__${undashed(name)}__`),
  );
  return owners.length > 0 && owners.every(([, { type }]) => type === 'stdio');
}

/** A rule names such a tool whole. */
function judgeMcpTool({ allow, deny }: PolicyConfig, tool: string): PolicyVerdict | null {
  if (!tool.startsWith('mcp__')) return null;
  const names = (rule: string): boolean => undashed(rule) === undashed(tool);
  const [denied, allowed] = [deny.find(names), allow.find(names)];
  if (denied) return { allow: false, rule: `deny: ${denied}` };
  return allowed ? { allow: true, rule: `allow: ${allowed}` } : null;
}

/** Reading an attachment, the run's own output or a seat's own skill needs no approval. What a skill then says to do still does. */
async function judgeLent(lent: Lent, call: ToolCall): Promise<PolicyVerdict | null> {
  const {
    folders: { attachments, temporary, history },
    skills,
    skillsAreText,
  } = lent;
  const [tool, args] = [toolOf(call), fieldsOf(call.arguments)];
  const pass = (folder: string): PolicyVerdict => ({ allow: true, rule: `skill: ${basename(folder)}` });
  if (tool?.does === 'load-skill') {
    const named = skills.find((folder) => args[tool.skillKey] === tool.prefix + basename(folder));
    if (named) return pass(named);
    return skillsAreText ? { allow: true, rule: 'only reads' } : null;
  }
  if (tool && 'pathKey' in tool && (await isOfPlan(lent, call, tool)))
    return { allow: true, rule: 'the plan' };
  if (tool?.does !== 'read') return null;
  const path = args[tool.pathKey];
  // A relative path would be judged from the skill's folder, and read from the workspace.
  if (typeof path !== 'string' || !isAbsolute(path)) return null;
  if (path === join(attachments, basename(path)) && (await lstat(path).catch(() => null))?.isFile())
    return { allow: true, rule: 'attachment' };
  // A harness keeps what background commands print in the first, and long results in the second.
  for (const folder of [temporary, history])
    if (await isWithinWorkspace(ADAPTERS[call.harness], folder, tool, args))
      return { allow: true, rule: 'own output' };
  for (const folder of skills)
    if (await isWithinWorkspace(ADAPTERS[call.harness], folder, tool, args)) return pass(folder);
  return null;
}

/** Folders and files whose content runs by itself, or configures a harness or Decklog. */
const SELF_RUNNING = new Set([
  ...['.git', '.gitconfig', '.gitmodules', '.githooks', '.husky', '.pre-commit-config.yaml', 'lefthook.yml'],
  ...['decklog.yaml', ...Object.values(ADAPTERS).flatMap(({ settingsNames }) => settingsNames)],
  ...['.vscode', '.idea', '.devcontainer', '.github', '.gitlab-ci.yml', '.envrc', '.npmrc', '.yarnrc.yml'],
  ...['.profile', '.bashrc', '.bash_profile', '.zshrc', '.zshenv', '.zprofile', 'node_modules'],
]);

/** Whether a path within a workspace has a name that only a person may let an agent edit outside the sandbox. */
export function hasProtectedName(path: string): boolean {
  return path.split(sep).some((name) => SELF_RUNNING.has(name.toLowerCase()));
}

/** Whether a call stays within what a workspace lends unasked. One that cannot be resolved, as in a loop of links, does not. */
export async function isWithinWorkspace(
  adapter: Adapter,
  workspacePath: string,
  { does, pathKey, globKey }: FileTool,
  args: Fields,
): Promise<boolean> {
  const given = args[pathKey] ?? (does === 'search' ? workspacePath : undefined);
  const glob = (globKey && args[globKey]) ?? '';
  if (typeof given !== 'string' || given.includes('\0')) return false;
  if (typeof glob !== 'string' || /(^|[{,])[/~]|\.\./.test(glob)) return false;
  try {
    // A harness knows its working folder by its physical path, and resolves `..` from there.
    const paths = adapter.possiblePaths(await physicalPath(workspacePath), given);
    const answers = await Promise.all([...new Set(paths)].map((path) => staysIn(workspacePath, path, does)));
    return paths !== null && answers.every(Boolean);
  } catch {
    return false;
  }
}

async function staysIn(workspacePath: string, path: string, access: FileTool['does']): Promise<boolean> {
  const [workspace, target] = await Promise.all([physicalPath(workspacePath), physicalPath(path)]);
  // /proc/self would be resolved for this process, not for the harness.
  if (isInside('/proc', path) || isInside('/dev', path)) return false;
  if (!isInside(workspace, target) || (await isPersonalSetting(workspace, target))) return false;
  if (access === 'search') return !isInside(target, await physicalPath(homedir()));
  if (access === 'read') return true;
  // The name as given counts too: `.github` may be a link to a folder with a harmless name.
  return ![relative(workspace, target), relative(workspacePath, path)].some(hasProtectedName);
}
