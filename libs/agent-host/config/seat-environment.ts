import { unescape } from 'node:querystring';
import { DecklogError, type ModelOffer } from '../../contracts/index.js';
import { ADAPTERS } from '../harnesses/adapters.js';
import { FOLDER_VARIABLES } from '../sandbox/toolchains.js';
import type { SeatConfig } from './host-config.js';

export const DEFAULT_MODEL = 'claude-sonnet-5-5';
export const USUAL_MODELS = [DEFAULT_MODEL, 'claude-opus-5-5', 'claude-haiku-5-5'];

const ALWAYS_PASSED = [
  ...['PATH', 'LANG', 'LC_ALL', 'TZ', ...FOLDER_VARIABLES],
  ...['HTTP_PROXY', 'HTTPS_PROXY', 'NO_PROXY', 'http_proxy', 'https_proxy', 'no_proxy', 'ANTHROPIC_BASE_URL'],
];

const API_KEY = 'ANTHROPIC_API_KEY';
const ANY_LOGIN = new Set(Object.values(ADAPTERS).flatMap(({ loginsOf }) => loginsOf(DEFAULT_MODEL)));
/** Any other login comes with settings, which a seat must name too. */
const WHOLE_LOGIN = /_(KEY|TOKEN)(_|$)(?!ID|FILE)/;

export function modelOf(seat: SeatConfig): string {
  return seat.model ?? DEFAULT_MODEL;
}

/** The seat's own comes first. */
export function modelsOf(seat: SeatConfig): string[] {
  return [...new Set([modelOf(seat), ...(seat.models ?? [])])];
}

export function modelOfferOf(seat: SeatConfig): ModelOffer {
  const { id, thinking, thinkingLevels } = seat;
  return { id, model: modelOf(seat), models: modelsOf(seat), thinkingLevels, equipment: { thinking } };
}

/** What any program gets of the host's environment. It holds no key. */
export function basicEnvironment(hostEnv: NodeJS.ProcessEnv): Record<string, string> {
  return pick(ALWAYS_PASSED, hostEnv);
}

/** What a seat's harness gets of the host's environment. */
export function seatEnvironment(seat: SeatConfig, hostEnv: NodeJS.ProcessEnv): Record<string, string> {
  return pick([...ALWAYS_PASSED, ...seat.env, ...seat.secrets, ...seatLogins(seat, hostEnv)], hostEnv);
}

/** The variable with which each of a seat's models is reached, or the file that holds its key. Throws if one has none. */
export function seatLogins(seat: SeatConfig, hostEnv: NodeJS.ProcessEnv): string[] {
  const { customModels } = seat;
  const unset = customModels?.variables.find((name) => !pick([name], hostEnv)[name]);
  if (unset) throw notSet(unset);
  const logins = modelsOf(seat).flatMap((model) =>
    customModels?.logsIn.includes(model) ? 'models.json' : (loginOf(seat, model, hostEnv) ?? []),
  );
  return [...new Set(logins)];
}

function loginOf(seat: SeatConfig, model: string, hostEnv: NodeJS.ProcessEnv): string | undefined {
  const { loginsOf, title } = ADAPTERS[seat.harness];
  const taken = loginsOf(model);
  const isAnthropic = taken.includes(API_KEY);
  const named = [...seat.env, ...seat.secrets].filter(
    (name) => taken.includes(name) || (isAnthropic && ANY_LOGIN.has(name)),
  );
  // A seat that names a login never falls back on the host's, which may be another account's to pay.
  const candidates =
    named.length > 0
      ? taken.filter((name) => named.includes(name))
      : [...(isAnthropic ? [API_KEY] : []), ...taken.filter((name) => WHOLE_LOGIN.test(name))];
  const found = candidates.find((name) => hostEnv[name]);
  if (found || taken.length === 0) return found;
  if (candidates[0]) throw notSet(candidates[0], named.length > 0 ? [] : candidates.slice(1));
  const remedy = `Name one of ${taken.join(', ')} in the seat's env.`;
  throw new DecklogError('unavailable', `${title} does not log in with ${named.join(' or ')}.`, remedy);
}

function notSet(name: string, others: string[] = []): DecklogError {
  const names = [...new Set([name, ...others])].join(' or ');
  const remedy = `Set ${names} in the environment of Decklog, and start it again.`;
  return new DecklogError('unavailable', `${name} is not set.`, remedy);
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
  const logins = modelsOf(seat).flatMap((model) => ADAPTERS[seat.harness].loginsOf(model));
  // Every variable that the seat could be given, whether or not it is ready.
  const variables = pick([API_KEY, ...logins, ...ALWAYS_PASSED, ...seat.env, ...seat.secrets], hostEnv);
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
