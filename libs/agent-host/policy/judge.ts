import { basename, isAbsolute } from 'node:path';
import { isObject } from 'class-validator';
import type { PolicyVerdict, PolicyVerdicts, Seat } from '../../contracts/index.js';
import { SKILLS_PLUGIN } from '../harnesses/claude-code/adapter.js';
import { physicalPath } from '../paths.js';
import { judgeCommand, type PolicyConfig, type SeatPolicy } from './command-rules.js';
import { possiblePaths, staysInWorkspace, type Access } from './file-access.js';

export interface ToolCall {
  harness: Seat['harness'];
  tool: string;
  arguments: unknown;
}

interface FileTool {
  access: Access;
  pathKey: string;
  globKey?: string;
}

const SHELL_TOOLS: Record<Seat['harness'], string> = { pi: 'bash', 'claude-code': 'Bash' };

const FILE_TOOLS = new Map<string, FileTool>([
  ['pi/read', { access: 'read', pathKey: 'path' }],
  ['pi/ls', { access: 'search', pathKey: 'path' }],
  ['pi/grep', { access: 'search', pathKey: 'path', globKey: 'glob' }],
  ['pi/find', { access: 'search', pathKey: 'path', globKey: 'pattern' }],
  ['pi/edit', { access: 'edit', pathKey: 'path' }],
  ['pi/write', { access: 'edit', pathKey: 'path' }],
  ['claude-code/Read', { access: 'read', pathKey: 'file_path' }],
  ['claude-code/Glob', { access: 'search', pathKey: 'path', globKey: 'pattern' }],
  ['claude-code/Grep', { access: 'search', pathKey: 'path', globKey: 'glob' }],
  ['claude-code/NotebookEdit', { access: 'edit', pathKey: 'notebook_path' }],
  ['claude-code/Edit', { access: 'edit', pathKey: 'file_path' }],
  ['claude-code/Write', { access: 'edit', pathKey: 'file_path' }],
]);

/** `lent` answers, in every mode, for what the policy leaves open and the host itself has given the agent. */
export async function judgeUnderEachMode(
  policy: SeatPolicy,
  workspacePath: string,
  call: ToolCall,
  lent: PolicyVerdict | null,
): Promise<PolicyVerdicts> {
  const verdicts: PolicyVerdicts = {};
  for (const mode of policy.modes) {
    const verdict = (await judge({ ...policy, mode }, workspacePath, call)) ?? lent;
    if (verdict) verdicts[mode] = verdict;
  }
  return verdicts;
}

/** The policy's answer to a tool call, or null where a person must give one. */
export async function judge(
  policy: PolicyConfig,
  workspacePath: string,
  call: ToolCall,
): Promise<PolicyVerdict | null> {
  const args = isObject<Record<string, unknown>>(call.arguments) ? call.arguments : {};
  if (call.tool === SHELL_TOOLS[call.harness]) {
    return typeof args.command === 'string' ? judgeCommand(policy, args.command) : null;
  }
  const ruled = judgeMcpTool(policy, call.tool);
  if (ruled) return ruled;
  const allowed = { allow: true, rule: `mode: ${policy.mode}` };
  if (policy.mode === 'auto') return allowed;

  const tool = FILE_TOOLS.get(`${call.harness}/${call.tool}`);
  if (!tool || (tool.access === 'edit' && policy.mode === 'ask')) return null;
  // A path that cannot be resolved, such as a loop of links, is left to a person.
  return (await isWithinWorkspace(call.harness, workspacePath, tool, args).catch(() => false))
    ? allowed
    : null;
}

/** A rule names such a tool whole. pi spells a dash in the name as an underscore, and Claude Code keeps it. */
function judgeMcpTool({ allow, deny }: PolicyConfig, tool: string): PolicyVerdict | null {
  if (!tool.startsWith('mcp__')) return null;
  const names = (rule: string): boolean => rule.replaceAll('-', '_') === tool.replaceAll('-', '_');
  const [denied, allowed] = [deny.find(names), allow.find(names)];
  if (denied) return { allow: false, rule: `deny: ${denied}` };
  return allowed ? { allow: true, rule: `allow: ${allowed}` } : null;
}

async function isWithinWorkspace(
  harness: Seat['harness'],
  workspacePath: string,
  { access, pathKey, globKey }: FileTool,
  args: Record<string, unknown>,
): Promise<boolean> {
  const given = args[pathKey] ?? (access === 'search' ? workspacePath : undefined);
  const glob = (globKey && args[globKey]) ?? '';
  if (typeof given !== 'string' || typeof glob !== 'string' || /(^|[{,])[/~]|\.\./.test(glob)) return false;
  // A harness knows its working folder by its physical path, and resolves `..` from there.
  const paths = possiblePaths(harness, await physicalPath(workspacePath), given);
  if (!paths) return false;
  const answers = [...new Set(paths)].map((path) => staysInWorkspace(workspacePath, path, access));
  return (await Promise.all(answers)).every(Boolean);
}

/** Loading a seat's own skill, or reading its files, needs no approval. What the skill then says to do still does. */
export async function judgeSkillUse(skills: string[], call: ToolCall): Promise<PolicyVerdict | null> {
  const { skill, path, file_path } = (call.arguments ?? {}) as Record<string, unknown>;
  const named = call.tool === 'Skill' && skill;
  const file = call.tool === 'read' ? path : call.tool === 'Read' && file_path;
  // A relative path would be judged from the skill's folder, and read from the workspace.
  const isAbsoluteRead = typeof file === 'string' && isAbsolute(file);
  for (const folder of skills) {
    const name = basename(folder);
    const isRead = isAbsoluteRead && (await judge({ mode: 'ask', allow: [], deny: [] }, folder, call));
    if (named === `${SKILLS_PLUGIN}:${name}` || isRead) return { allow: true, rule: `skill: ${name}` };
  }
  return null;
}
