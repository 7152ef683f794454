import { once } from 'node:events';
import { createServer } from 'node:http';
import { hostname } from 'node:os';
import { Command } from 'commander';
import { DecklogError } from '../../../libs/contracts/errors.js';
import type { RunningHost } from '../../server/start-host.js';
import type { SettingFlags } from '../../server/startup/settings.js';
import { settingsFrom, withHostFlags } from '../server-flags.js';
import { wholeNumber } from '../whole-number.js';

const DEFAULT_BUFFER_MIB = 256;
const MAX_NAME_LENGTH = 255;

interface HostFlags extends Pick<SettingFlags, 'data' | 'config' | 'workspace'> {
  name?: string;
  bufferMib?: number;
  healthPort?: number;
}

export function hostCommand(): Command {
  const command = new Command('host')
    .description('run agents on this machine for the server at DECKLOG_URL')
    .option('--name <name>', "what listings call it (default: this machine's name)")
    .option(
      '--buffer-mib <number>',
      `how much output it keeps on disk while it has no server (default: ${DEFAULT_BUFFER_MIB})`,
      wholeNumber(1, 999_999),
    )
    .option(
      '--health-port <port>',
      'answer /readyz on this port of 127.0.0.1: 200 while it has joined a server, else 503',
      wholeNumber(1, 65_535),
    );
  return withHostFlags(command).action(runHost);
}

async function runHost({
  name = hostname(),
  bufferMib = DEFAULT_BUFFER_MIB,
  healthPort,
  ...flags
}: HostFlags): Promise<void> {
  if (name.length < 1 || name.length > MAX_NAME_LENGTH)
    throw new DecklogError('invalid_input', `--name must have 1 to ${MAX_NAME_LENGTH} characters.`);
  const link = { urls: serverUrls(), token: hostToken(), name, maxSpoolBytes: bufferMib * 2 ** 20 };
  const settings = await settingsFrom(flags);
  const { startHost } = await import('../../server/start-host.js');
  const signalled = new Promise((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve));
  let host: RunningHost | undefined = undefined;
  if (healthPort) await serveHealth(healthPort, () => host?.isJoined() ?? false);
  host = await startHost(settings, { ...link, onJoined: (url) => console.log(`Joined ${url}`) });
  for (const warning of host.warnings) console.log(warning);
  await Promise.race([signalled, host.joined]).finally(() => host.close());
}

async function serveHealth(port: number, isJoined: () => boolean): Promise<void> {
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
