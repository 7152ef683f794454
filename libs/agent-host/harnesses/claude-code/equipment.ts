import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Equipment } from '../../config/host-config.js';

/** Claude Code takes skills from outside its settings only as a plugin, and calls them `PLUGIN:SKILL`. */
export const SKILLS_PLUGIN = 'seat';

export const DEFAULT_TOOLS = ['Bash', 'Read', 'Edit', 'Write'];

/** Subagents and background tasks are left out: they outlive a turn, and start turns that nobody prompted. */
export const BUILT_IN_TOOLS = [...DEFAULT_TOOLS, 'Glob', 'Grep', 'NotebookEdit', 'WebFetch', 'WebSearch'];

export async function equipmentArgs(
  { thinking, tools = DEFAULT_TOOLS, mcpServers, skills }: Equipment,
  configFolder: string,
  trustWorkspace: boolean,
): Promise<string[]> {
  const hasSkills = skills.length > 0 || trustWorkspace;
  const args = ['--tools', [...tools, ...(hasSkills ? ['Skill'] : [])].join(',')];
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
