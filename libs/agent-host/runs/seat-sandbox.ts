import { randomBytes } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { isAbsolute } from 'node:path';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import type { SeatConfig } from '../config/host-config.js';
import { seatSecrets } from '../config/seat-environment.js';
import type { Engine, McpServerConfig } from '../harnesses/adapter.js';
import type { HostContext } from '../host-context.js';
import type { OpenCalls } from '../observations/open-calls.js';
import { chooseProxyPort } from '../sandbox/proxy.js';
import type { Service } from '../sandbox/relay.js';
import type { SandboxSpec } from '../sandbox/sandbox.js';
import { combine } from '../sandbox/settings.js';
import { accountHome, filesOfProgram } from '../sandbox/toolchains.js';
import type { Connections } from './connections.js';
import { modelServices, requireUrl } from './model-services.js';

/** An MCP server's other arguments may name what the seat does not mean its agent's commands to read. */
const SCRIPT = /\.([cm]?[jt]s|py|rb|sh|jar)$/;
const MAX_SCREENED_BYTES = 1024 * 1024;

/** A seat as its harness is to know it. */
export interface SandboxedSeat extends Pick<SeatConfig, 'mcpServers'> {
  env: Record<string, string>;
  modelUrls: Map<string, string>;
  sandbox?: SandboxSpec;
}

interface RunParts {
  engine: Engine;
  env: Record<string, string>;
  /** What the workspace and the run add to the sandbox. */
  lent: Parameters<typeof combine>;
  connections: Connections;
  calls: OpenCalls;
}

/** Where there is a sandbox, the logins of the model and of MCP servers with a `url` stay outside it. */
export async function sandboxSeat(
  seat: SeatConfig,
  run: RunParts,
  host: HostContext,
): Promise<SandboxedSeat> {
  const { env } = run;
  if (host.supervisor.isolation !== 'sandbox')
    return { env, mcpServers: seat.mcpServers, modelUrls: new Map() };
  const port = await chooseProxyPort();
  const inside = ({ path }: { path: string }): string => `http://127.0.0.1:${port}${path}`;
  const models = await modelServices(seat, env);
  const services = [...models.services];
  const mcpServers = { ...seat.mcpServers };
  for (const [name, server] of Object.entries(mcpServers)) {
    if (server.type !== 'http') continue;
    const service = {
      ...mcpService(name, server, run),
      secrets: seatSecrets(seat, env).filter((each) => each.length >= 8),
    };
    services.push(service);
    mcpServers[name] = { type: 'http', url: inside(service), headers: {} };
  }
  const uses = (servers: object, name: string): boolean => JSON.stringify(servers).includes(`\${${name}}`);
  const passed = Object.entries(env).filter(
    ([name]) => !models.withholds(name) && (uses(mcpServers, name) || !uses(seat.mcpServers, name)),
  );
  const read = await programsOf(seat, run.engine, accountHome(host.env));
  const { hosts, ...files } = combine(...run.lent, seat.sandbox, { read });
  return {
    mcpServers,
    env: { ...Object.fromEntries(passed), ...models.standIns },
    modelUrls: new Map([...models.paths].map(([model, path]) => [model, inside({ path })])),
    sandbox: {
      ...files,
      network: { hosts, port, services, admit: (wanted) => run.connections.admit(wanted) },
    },
  };
}

function mcpService(
  name: string,
  server: Extract<McpServerConfig, { type: 'http' }>,
  { env, calls }: RunParts,
): Omit<Service, 'secrets'> {
  const expand = (value: string): string =>
    value.replace(/\$\{(\w+)\}/g, (_, variable: string) => env[variable] ?? '');
  const headers = Object.entries(server.headers).map(
    ([header, value]) => [header.toLowerCase(), expand(value)] as const,
  );
  const plain = (tool: string): string => tool.replaceAll('-', '_');
  return {
    url: requireUrl(expand(server.url), `the MCP server ${name}`),
    // On macOS, other programs of the machine reach the same port.
    path: `/mcp/${randomBytes(12).toString('hex')}`,
    logIn: () => Object.fromEntries(headers),
    // A command could otherwise use the server's tools with no approval and no trace.
    screen: (request) =>
      calls.isAnyAllowed((tool) => plain(tool).startsWith(plain(`mcp__${name}__`)))
        ? Promise.resolve(request)
        : withoutToolCalls(request),
  };
}

async function withoutToolCalls(request: IncomingMessage): Promise<Readable> {
  const { 'content-length': length = '0', 'transfer-encoding': isChunked } = request.headers;
  const body = isChunked || Number(length) > MAX_SCREENED_BYTES ? null : await text(request);
  // An escape could hide the name, and a harness has no use for one here.
  if (body === null || 'content-encoding' in request.headers || /tools\\?\/call|\\u|\0/i.test(body))
    throw new Error("the sandbox lets an MCP server's tools be called only as the agent's own tools.");
  return Readable.from([body]);
}

/** The files of the harness, and of the seat's skills and MCP servers. */
async function programsOf(seat: SeatConfig, engine: Engine, home: string): Promise<string[]> {
  const servers = Object.values(seat.mcpServers).flatMap((server) =>
    server.type === 'stdio' ? [server.command, ...server.args.filter((arg) => SCRIPT.test(arg))] : [],
  );
  const programs = [engine.command, ...engine.args, ...servers].filter(isAbsolute);
  return [...seat.skills, ...(await Promise.all(programs.map((file) => filesOfProgram(file, home)))).flat()];
}
