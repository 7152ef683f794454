import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import fastifyStatic from '@fastify/static';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { Routes, type Handlers } from '../../../libs/api/index.js';
import { DecklogError } from '../../../libs/contracts/index.js';

/** As seen from `dist/apps/cli/chunks/`, where this code runs. */
const BUILD = new URL('../../cockpit/', import.meta.url);
/** What the cockpit's build writes wherever the page needs the response's nonce. */
const NONCE_PLACEHOLDER = 'DECKLOG_NONCE';

@Routes()
export class CockpitRoutes {
  readonly handlers: Handlers = {
    'GET /': ({ reply }) => reply.redirect('/cockpit'),
    'GET /cockpit': ({ reply }) => page(reply),
    'GET /cockpit/*': ({ reply }) => page(reply),
  };
}

/** Each name holds a hash of the content, and each file has compressed copies beside it. */
export function serveAssets(fastify: FastifyInstance): void {
  fastify.register(fastifyStatic, {
    root: fileURLToPath(new URL('assets', BUILD)),
    prefix: '/cockpit/assets/',
    decorateReply: false,
    index: false,
    preCompressed: true,
    immutable: true,
    maxAge: '365d',
  });
}

async function page(reply: FastifyReply): Promise<string> {
  const html = await readFile(new URL('index.html', BUILD), 'utf8').catch((cause: unknown) => {
    throw new DecklogError('unavailable', 'The cockpit is not built.', 'Run "npm run build".', { cause });
  });
  const nonce = randomBytes(16).toString('base64');
  reply.headers({
    'content-security-policy': contentSecurityPolicy(nonce),
    'cross-origin-opener-policy': 'same-origin',
    'content-type': 'text/html; charset=utf-8',
  });
  return html.replaceAll(NONCE_PLACEHOLDER, nonce);
}

/** The nonce is for the two style rules that React Aria adds for touch screens. No script can use it. */
function contentSecurityPolicy(nonce: string): string {
  return [
    "default-src 'none'",
    "script-src 'self'",
    `style-src 'self' 'nonce-${nonce}'`,
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join('; ');
}
