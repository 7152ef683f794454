import { basename, isAbsolute } from 'node:path';
import type { PolicyVerdict } from '../../contracts/index.js';
import { SKILLS_PLUGIN } from '../harnesses/claude-code/equipment.js';
import { judge, type ToolCall } from './judge.js';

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
