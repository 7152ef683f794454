import { isAbsolute } from 'node:path';
import type { SeatConfig } from '../config/host-config.js';
import { modelOf } from '../config/seat-environment.js';
import type { Engine } from '../harnesses/adapter.js';
import { ADAPTERS } from '../harnesses/adapters.js';
import { ModelRelay } from '../sandbox/model-relay.js';
import { chooseProxyPort } from '../sandbox/proxy.js';
import { filesOfProgram } from '../sandbox/toolchains.js';

/** An MCP server's other arguments may name what the seat does not mean its agent's commands to read. */
const SCRIPT = /\.([cm]?[jt]s|py|rb|sh|jar)$/;

export async function relayOf(
  seat: SeatConfig,
  env: Record<string, string>,
): Promise<ModelRelay | undefined> {
  const provider = await ADAPTERS[seat.harness].findProvider(modelOf(seat), env);
  if (!provider) return undefined;
  const keys = Object.entries(env).filter(([name]) => provider.keys.includes(name));
  return new ModelRelay(provider.url, Object.fromEntries(keys), await chooseProxyPort());
}

/** The files of the harness, and of the seat's skills and MCP servers. */
export async function programsOf(seat: SeatConfig, engine: Engine, home: string): Promise<string[]> {
  const servers = Object.values(seat.mcpServers).flatMap((server) =>
    server.type === 'stdio' ? [server.command, ...server.args.filter((arg) => SCRIPT.test(arg))] : [],
  );
  const programs = [engine.command, ...engine.args, ...servers].filter(isAbsolute);
  return [...seat.skills, ...(await Promise.all(programs.map((file) => filesOfProgram(file, home)))).flat()];
}

/** Those of the seat's MCP servers, each with its port. */
export function serverHostsOf({ mcpServers }: SeatConfig, env: Record<string, string>): string[] {
  return Object.values(mcpServers).flatMap((server) => {
    const url =
      server.type === 'http' && server.url.replace(/\$\{(\w+)\}/g, (_, name: string) => env[name] ?? '');
    if (!url || !URL.canParse(url)) return [];
    const { hostname, port, protocol } = new URL(url);
    return `${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`;
  });
}
