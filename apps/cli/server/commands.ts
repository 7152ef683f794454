import { once } from 'node:events';
import { hostname } from 'node:os';
import { Option, type Command } from 'commander';
import type { Finding } from '../../../libs/agent-host/doctor/diagnose.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import type { SettingFlags, Settings } from '../../../libs/settings/settings.js';
import type { RunningHost } from '../../server/open-host.js';
import { connect, findServer } from '../connection.js';
import { EXIT } from '../terminal/exit-codes.js';
import { jsonCommand, wholeNumber } from '../terminal/flags.js';
import { paceHeapGrowth, unattended } from '../terminal/long-running.js';
import { print, remark, type OutputFlags } from '../terminal/output.js';
import { settingsFrom, withHostFlags } from './settings.js';

const DEFAULT_BUFFER_MIB = 256;
const MAX_NAME_LENGTH = 255;

type ServeFlags = Omit<SettingFlags, 'worker'> & { worker: boolean; noHost?: boolean };
type HostFlags = SettingFlags & { name?: string; bufferMib?: number; healthPort?: number };
type DoctorFlags = SettingFlags & OutputFlags & { local?: boolean };

export function addServerCommands(program: Command): void {
  // Commander would otherwise take it for the opposite of --host, and the two go together.
  const noHost = Object.assign(new Option('--no-host', 'leave agents to hosts that you start'), {
    negate: false,
  });
  withHostFlags(unattended(program.command('serve')))
    .description('run the server, with its built-in host')
    .option('--port <number>', 'the port to listen on; 0 picks a free one (default: 4770)')
    .option('--open-loopback-executions', 'let programs on this machine report executions without a token')
    .option('--allow-erasure', 'let admins erase for good; without it the log is strictly append-only')
    .option('--host <address>', 'the address to listen on (default: 127.0.0.1)')
    .addOption(noHost)
    .option('--no-worker', 'leave cli tasks to workers that you start')
    .action(serve);
  const buffer = `how much output it keeps on disk while it has no server (default: ${DEFAULT_BUFFER_MIB})`;
  const health = 'answer /readyz on this port of 127.0.0.1: 200 while it has joined a server, else 503';
  withHostFlags(unattended(program.command('host')))
    .description('run agents on this machine for the server at DECKLOG_URL')
    .option('--name <name>', "what listings call it (default: this machine's name)")
    .option('--buffer-mib <number>', buffer, wholeNumber(1, 999_999))
    .option('--health-port <port>', health, wholeNumber(1, 65_535))
    .action(runHost);
  withHostFlags(jsonCommand(program, 'doctor', 'check harnesses, keys, workspaces and containment'))
    .option('--local', 'check what a server or host would have if started here, even if one is running')
    .action(doctor);
}

async function serve({ worker, noHost, ...flags }: ServeFlags): Promise<void> {
  const settings = await settingsFrom({
    ...flags,
    ...(!worker && { worker: 'off' }),
    ...(noHost && { builtInHost: 'off' }),
  });
  paceHeapGrowth();
  const { startServer } = await import('../../server/start-server.js');
  const server = await startServer(settings);
  // A terminal's Ctrl-C arrives twice under npm, and the second must not cut the stops short.
  const signalled = new Promise((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve));

  const greeting = [
    `Decklog listening on ${server.url}`,
    server.signInLink && `Sign in (once, within 15 minutes): ${server.signInLink}`,
    server.adminTokenFile && `The admin token is in ${server.adminTokenFile}`,
    ...server.warnings,
  ];
  // In one write, so that a script that waits for the first line has the rest too.
  console.log(greeting.filter(Boolean).join('\n'));

  await signalled;
  await server.close();
}

async function runHost(given: HostFlags): Promise<void> {
  const { name = hostname(), bufferMib = DEFAULT_BUFFER_MIB, healthPort, ...flags } = given;
  if (name.length < 1 || name.length > MAX_NAME_LENGTH)
    throw new DecklogError('invalid_input', `--name must have 1 to ${MAX_NAME_LENGTH} characters.`);
  const link = { urls: serverUrls(), token: hostToken(), name, maxSpoolBytes: bufferMib * 2 ** 20 };
  const settings = await settingsFrom(flags);
  const { startHost } = await import('../../server/open-host.js');
  const signalled = new Promise((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve));
  let host: RunningHost | undefined = undefined;
  if (healthPort) await serveHealth(healthPort, () => host?.isJoined() ?? false);
  host = await startHost(settings, { ...link, onJoined: (url) => console.log(`Joined ${url}`) });
  for (const warning of host.warnings) console.log(warning);
  await Promise.race([signalled, host.joined]).finally(() => host.close());
}

async function serveHealth(port: number, isJoined: () => boolean): Promise<void> {
  const { createServer } = await import('node:http');
  const server = createServer(({ url }, response) => {
    response.setHeader('connection', 'close');
    if (url !== '/readyz') response.writeHead(404).end();
    else if (isJoined()) response.end('The host has joined a server.\n');
    else response.writeHead(503).end('The host has no server.\n');
  });
  await once(server.listen(port, '127.0.0.1').unref(), 'listening').catch((error: unknown) => {
    const { message } = error as Error;
    throw new DecklogError('conflict', `--health-port cannot be used: ${message}`, 'Name another port.');
  });
}

function serverUrls(): string[] {
  const urls = (process.env.DECKLOG_URL ?? '').split(/[\s,]+/).filter(Boolean);
  if (urls.length > 0 && urls.every(isServerUrl)) return urls;
  throw new DecklogError(
    'invalid_input',
    "DECKLOG_URL must be a server's address, such as https://decklog.example.com.",
    'To name several servers, put commas between them.',
  );
}

function isServerUrl(text: string): boolean {
  const url = URL.parse(text);
  return url !== null && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/`;
}

/** A saved login is a person's, so it is never used. */
function hostToken(): string {
  const token = process.env.DECKLOG_TOKEN?.trim() ?? '';
  if (/^[\x21-\x7e]+$/.test(token)) return token;
  throw new DecklogError(
    'unauthenticated',
    'DECKLOG_TOKEN must be the token of an actor with the role host.',
    'An admin makes one with "decklog hosts add NAME".',
  );
}

async function doctor({ json, local, ...flags }: DoctorFlags): Promise<void> {
  const settings = await settingsFrom(flags);
  const findings = (local ? undefined : await examineServer(flags.data)) ?? (await examineHere(settings));
  print({ json }, findings, () => findings.map(describe).join('\n'));
  if (findings.some(({ ok }) => !ok)) process.exitCode = EXIT.failed;
}

/** A running server has keys and flags that this shell may lack. Gives nothing if there is none to ask. */
async function examineServer(data: string | undefined): Promise<Finding[] | undefined> {
  const { diagnoseServer } = await import('../../../libs/agent-host/doctor/diagnose.js');
  try {
    const server = findServer(data ? { ...process.env, DECKLOG_DATA: data, DECKLOG_URL: '' } : process.env);
    const client = await connect(server);
    const [seats, workspaces] = await Promise.all([client.listSeats(), client.listWorkspaces()]);
    return diagnoseServer(server.url, { seats, workspaces });
  } catch (error) {
    if (!(error instanceof DecklogError)) throw error;
    if (error.code !== 'unavailable')
      remark(`No running server could be asked, so this is about this shell. ${error.message}`);
    return undefined;
  }
}

async function examineHere(settings: Settings): Promise<Finding[]> {
  return (await import('../../server/open-host.js')).examineHost(settings);
}

function describe({ subject, ok, detail, remedy }: Finding): string {
  return `${ok ? 'ok     ' : 'PROBLEM'}  ${subject}: ${detail}${remedy === null ? '' : `\n         ${remedy}`}`;
}
