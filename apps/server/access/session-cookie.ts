import { stringifySetCookie } from 'cookie';
import { SESSION_LIFETIME_MS } from './actors.js';
import { SESSION_COOKIE } from './authenticator.js';
import type { Origins } from './origins.js';

/** The `set-cookie` header for a browser session's secret. Null ends the session. */
export function sessionCookie(origins: Origins, secret: string | null): string {
  return stringifySetCookie({
    name: SESSION_COOKIE,
    value: secret ?? '',
    path: '/',
    httpOnly: true,
    sameSite: 'lax',
    secure: origins.browserUrl().startsWith('https:'),
    maxAge: secret === null ? 0 : SESSION_LIFETIME_MS / 1000,
  });
}
