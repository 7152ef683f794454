import { isAbsolute } from 'node:path';
import type { SeatConfig } from '../config/host-config.js';
import { modelOf } from '../config/seat-environment.js';
import type { Engine } from '../harnesses/adapter.js';
import { ADAPTERS } from '../harnesses/adapters.js';
import type { HostContext } from '../host-context.js';
import { ModelRelay } from '../sandbox/model-relay.js';
import { chooseProxyPort, type Connection } from '../sandbox/proxy.js';
import type { SandboxSpec } from '../sandbox/sandbox.js';
import { combine } from '../sandbox/settings.js';
import { accountHome, filesOfProgram } from '../sandbox/toolchains.js';
import { Connections } from './connections.js';

/** An MCP server's other arguments may name what the seat does not mean its agent's commands to read. */
const SCRIPT = /\.([cm]?[jt]s|py|rb|sh|jar)$/;

/** The sandbox of a seat's agent, if the host has one. `lent` is what its workspace and its run add. */
export async function seatSandbox(
  seat: SeatConfig,
  engine: Engine,
  env: Record<string, string>,
  lent: Parameters<typeof combine>,
  connections: Connections,
  host: HostContext,
): Promise<SandboxSpec | undefined> {
  if (host.supervisor.isolation !== 'sandbox') return undefined;
  const { hosts, ...files } = combine(...lent, seat.sandbox, {
    read: await programsOf(seat, engine, accountHome(host.env)),
  });
  const servers = serverHostsOf(seat, env);
  // The harness reaches its MCP servers by itself, and each call of their tools is logged.
  const admit = (connection: Connection): boolean | Promise<boolean> =>
    servers.includes(connection.listedAs ?? '') || connections.admit(connection);
  return { ...files, network: { hosts: [...servers, ...hosts], model: await relayOf(seat, env), admit } };
}

async function relayOf(seat: SeatConfig, env: Record<string, string>): Promise<ModelRelay | undefined> {
  const provider = await ADAPTERS[seat.harness].findProvider(modelOf(seat), env);
  if (!provider) return undefined;
  const keys = Object.entries(env).filter(([name]) => provider.keys.includes(name));
  return new ModelRelay(provider.url, Object.fromEntries(keys), await chooseProxyPort());
}

/** The files of the harness, and of the seat's skills and MCP servers. */
async function programsOf(seat: SeatConfig, engine: Engine, home: string): Promise<string[]> {
  const servers = Object.values(seat.mcpServers).flatMap((server) =>
    server.type === 'stdio' ? [server.command, ...server.args.filter((arg) => SCRIPT.test(arg))] : [],
  );
  const programs = [engine.command, ...engine.args, ...servers].filter(isAbsolute);
  return [...seat.skills, ...(await Promise.all(programs.map((file) => filesOfProgram(file, home)))).flat()];
}

/** Those of the seat's MCP servers, each with its port. */
function serverHostsOf({ mcpServers }: SeatConfig, env: Record<string, string>): string[] {
  return Object.values(mcpServers).flatMap((server) => {
    const url =
      server.type === 'http' && server.url.replace(/\$\{(\w+)\}/g, (_, name: string) => env[name] ?? '');
    if (!url || !URL.canParse(url)) return [];
    const { hostname, port, protocol } = new URL(url);
    return `${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`;
  });
}
