import { unescape } from 'node:querystring';
import { DecklogError } from '../../contracts/index.js';
import { ADAPTERS } from '../harnesses/adapters.js';
import { FOLDER_VARIABLES } from '../sandbox/toolchains.js';
import type { SeatConfig } from './host-config.js';

export const DEFAULT_MODEL = 'claude-sonnet-5-5';

const ALWAYS_PASSED = [
  ...['PATH', 'LANG', 'LC_ALL', 'TZ', ...FOLDER_VARIABLES],
  ...['HTTP_PROXY', 'HTTPS_PROXY', 'NO_PROXY', 'http_proxy', 'https_proxy', 'no_proxy', 'ANTHROPIC_BASE_URL'],
];

const API_KEY = 'ANTHROPIC_API_KEY';
const ANY_LOGIN = new Set(Object.values(ADAPTERS).flatMap(({ logins }) => logins));

export function modelOf(seat: SeatConfig): string {
  return seat.model ?? DEFAULT_MODEL;
}

/** What any program gets of the host's environment. It holds no key. */
export function basicEnvironment(hostEnv: NodeJS.ProcessEnv): Record<string, string> {
  return pick(ALWAYS_PASSED, hostEnv);
}

/** What a seat's harness gets of the host's environment. */
export function seatEnvironment(seat: SeatConfig, hostEnv: NodeJS.ProcessEnv): Record<string, string> {
  const named = [...seat.env, ...seat.secrets];
  const { speaksToAnthropic, logins, title } = ADAPTERS[seat.harness];
  if (!speaksToAnthropic(modelOf(seat))) return pick([...ALWAYS_PASSED, ...named], hostEnv);

  // A seat that names a login never falls back on the host's key, which may be another account's to pay.
  const first = named.find((name) => ANY_LOGIN.has(name)) ?? API_KEY;
  const passed = pick([...ALWAYS_PASSED, ...named, first], hostEnv);
  const readable = [API_KEY, ...logins];
  if (readable.some((name) => passed[name])) return passed;
  if (readable.includes(first)) {
    const remedy = `Set ${first} in the environment of Decklog, and start it again.`;
    throw new DecklogError('unavailable', `${first} is not set.`, remedy);
  }
  const remedy = `Name one of ${readable.join(', ')} in the seat's env.`;
  throw new DecklogError('unavailable', `${title} does not log in with ${first}.`, remedy);
}

function pick(names: string[], hostEnv: NodeJS.ProcessEnv): Record<string, string> {
  const picked: Record<string, string> = {};
  for (const name of names) {
    const value = hostEnv[name];
    if (value && !name.startsWith('DECKLOG_')) picked[name] = value;
  }
  return picked;
}

/** `GIT_AUTHOR_NAME` is no secret, and `AUTHORIZATION` is. */
const SECRET_NAME = /KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH(?!OR_)|HEADERS/i;
const URL_PASSWORD = /:\/\/[^/:@]*:([^/@]+)@/;
const AUTHORIZATION_SCHEME = /^(.*: *)?(Bearer|Basic|Token) +/i;

/** Not every value is masked: a seat may pass on a folder or a locale, which honest output is full of. */
export function seatSecrets(seat: SeatConfig, hostEnv: NodeJS.ProcessEnv): string[] {
  // A value that only refers to a variable is no secret, and that variable is listed in its own right.
  const ofServers = Object.values(seat.mcpServers)
    .flatMap((server) =>
      Object.entries(server.type === 'http' ? { ...server.headers, url: server.url } : server.env),
    )
    .filter(([, value]) => !value.includes('${'));
  // Every variable that the seat could be given, whether or not it is ready.
  const variables = pick([API_KEY, ...ALWAYS_PASSED, ...seat.env, ...seat.secrets], hostEnv);
  return [...Object.entries(variables), ...ofServers]
    .map(([name, value]) =>
      SECRET_NAME.test(name) || seat.secrets.includes(name)
        ? value.trim()
        : (URL_PASSWORD.exec(value)?.[1] ?? ''),
    )
    .flatMap(spellings);
}

/** How ordinary tools print a value: line by line, without its scheme, or escaped for JSON or a URL. */
export function spellings(secret: string): string[] {
  const lines = secret.split('\n').map((line) => line.trim().replace(AUTHORIZATION_SCHEME, ''));
  return [
    secret,
    ...lines,
    JSON.stringify(secret).slice(1, -1),
    encodeURIComponent(secret),
    unescape(secret),
  ];
}
