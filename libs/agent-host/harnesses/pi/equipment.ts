import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Equipment } from '../../config/host-config.js';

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
