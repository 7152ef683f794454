import { createHash } from 'node:crypto';
import type { FastifyReply } from 'fastify';
import { ERROR_STATUS, type ErrorDetail } from '../../../libs/contracts/index.js';

const STYLE = `:root { color-scheme: light dark; font: 1rem/1.5 system-ui, sans-serif; text-align: center }
  main { max-width: 28rem; margin: 18vh auto; padding: 1rem; overflow-wrap: anywhere }
  h1 { font-size: 1.5rem } a { color: light-dark(#0f6b6b, #6cc9c3) }`;
const POLICY = `default-src 'none'; style-src 'sha256-${createHash('sha256').update(STYLE).digest('base64')}'; frame-ancestors 'none'`;

/** A program gets JSON, and so does anyone under /api. A person who follows a link gets a page. */
export function sendError(reply: FastifyReply, error: ErrorDetail): void {
  const { url, headers } = reply.request;
  reply.status(ERROR_STATUS[error.code]);
  if (url.startsWith('/api/') || !headers.accept?.includes('text/html')) {
    reply.type('application/json').send({ error });
    return;
  }
  const [title, text] = wordsFor(url, error).map((words) =>
    words.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`),
  );
  reply.type('text/html; charset=utf-8').header('content-security-policy', POLICY).send(`<!doctype html>
<html lang="en"><meta name="viewport" content="width=device-width"><title>${title} · Decklog</title><style>${STYLE}</style>
<main><h1>${title}</h1><p>${text}</p><p><a href="/cockpit">Go to Decklog</a></p></main></html>`);
}

function wordsFor(
  url: string,
  { code, message, suggestion = '' }: ErrorDetail,
): [title: string, text: string] {
  if (code === 'not_found') return ['There is no such page', 'Check the address.'];
  if (code === 'invalid_input' && url.startsWith('/sign-in'))
    return [
      'This sign-in link is broken',
      'Part of it is missing, or something was added. Copy it exactly as it was given, or run "decklog login --browser" for a new one.',
    ];
  return ['This did not work', `${message} ${suggestion}`];
}
