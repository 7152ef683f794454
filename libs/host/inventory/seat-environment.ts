import { DecklogError } from '../../contracts/index.js';
import type { SeatConfig } from '../config/host-config.js';
import { ADAPTERS } from '../harnesses/adapters.js';

export const DEFAULT_MODEL = 'claude-sonnet-5-5';

const ALWAYS_PASSED = [
  ...['PATH', 'LANG', 'LC_ALL', 'TZ', 'NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE', 'SSL_CERT_DIR'],
  ...['HTTP_PROXY', 'HTTPS_PROXY', 'NO_PROXY', 'http_proxy', 'https_proxy', 'no_proxy', 'ANTHROPIC_BASE_URL'],
];

export function modelOf(seat: SeatConfig): string {
  return seat.model ?? DEFAULT_MODEL;
}

/** What any program gets of the host's environment. It holds no key. */
export function basicEnvironment(hostEnv: NodeJS.ProcessEnv): Record<string, string> {
  return pick(ALWAYS_PASSED, hostEnv);
}

/** What a seat's harness gets of the host's environment. */
export function seatEnvironment(seat: SeatConfig, hostEnv: NodeJS.ProcessEnv): Record<string, string> {
  const passed = pick([...ALWAYS_PASSED, ...seat.env, ...seat.secrets], hostEnv);
  if (!ADAPTERS[seat.harness].needsAnthropicKey(modelOf(seat), passed)) return passed;
  const { ANTHROPIC_API_KEY } = hostEnv;
  if (ANTHROPIC_API_KEY) return { ...passed, ANTHROPIC_API_KEY };
  const remedy = 'Set ANTHROPIC_API_KEY in the environment of Decklog, and start it again.';
  throw new DecklogError('unavailable', 'ANTHROPIC_API_KEY is not set.', remedy);
}

/** Every variable that a seat could be given, whether or not it is ready. */
export function variablesWithin(seat: SeatConfig, hostEnv: NodeJS.ProcessEnv): Record<string, string> {
  return pick(['ANTHROPIC_API_KEY', ...ALWAYS_PASSED, ...seat.env, ...seat.secrets], hostEnv);
}

function pick(names: string[], hostEnv: NodeJS.ProcessEnv): Record<string, string> {
  const picked: Record<string, string> = {};
  for (const name of names) {
    const value = hostEnv[name];
    if (value && !name.startsWith('DECKLOG_')) picked[name] = value;
  }
  return picked;
}
