import { unescape } from 'node:querystring';
import type { SeatConfig } from '../config/host-config.js';
import { variablesWithin } from './seat-environment.js';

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
  return [...Object.entries(variablesWithin(seat, hostEnv)), ...ofServers]
    .map(([name, value]) =>
      SECRET_NAME.test(name) || seat.secrets.includes(name)
        ? value.trim()
        : (URL_PASSWORD.exec(value)?.[1] ?? ''),
    )
    .flatMap(spellings);
}

/** How ordinary tools print a value: line by line, without its scheme, or escaped for JSON or a URL. */
function spellings(secret: string): string[] {
  const lines = secret.split('\n').map((line) => line.trim().replace(AUTHORIZATION_SCHEME, ''));
  return [
    secret,
    ...lines,
    JSON.stringify(secret).slice(1, -1),
    encodeURIComponent(secret),
    unescape(secret),
  ];
}
