import { stringifySetCookie } from 'cookie';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Origins } from '../../api/index.js';

const MAX_USER_AGENT_LENGTH = 200;

/** An empty value ends it. */
export function setCookie(
  reply: FastifyReply,
  origins: Origins,
  name: string,
  value: string,
  lifetimeMs: number,
): void {
  const secure = origins.browserUrl().startsWith('https:');
  const maxAge = value === '' ? 0 : lifetimeMs / 1000;
  reply.header(
    'set-cookie',
    stringifySetCookie({ name, value, path: '/', httpOnly: true, secure, maxAge, sameSite: 'lax' }),
  );
}

/** Such as "Safari on iOS", by which people tell their devices apart. */
export async function deviceName({ headers }: FastifyRequest): Promise<string> {
  const { default: Bowser } = await import('bowser');
  const given = headers['user-agent']?.slice(0, MAX_USER_AGENT_LENGTH) || 'Browser';
  const { browser, os } = Bowser.parse(given);
  return browser.name && os.name ? `${browser.name} on ${os.name}` : given;
}
