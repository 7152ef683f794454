import type { FastifyInstance } from 'fastify';
import { DecklogError } from '../../../libs/contracts/index.js';
import { isDeeperThan } from '../../../libs/contracts/nesting.js';

export const MAX_BODY_BYTES = 1024 * 1024;
const MAX_NESTING_DEPTH = 128;

/** Any content type will do, so `curl -d` works as typed. Other sites' forms are kept out by their `Origin`. */
export function parseJsonBodies(fastify: FastifyInstance): void {
  fastify.removeAllContentTypeParsers();
  fastify.addContentTypeParser('*', { parseAs: 'buffer' }, (request, bytes: Buffer, done) => {
    try {
      const bodyText = new TextDecoder('utf-8', { fatal: true }).decode(bytes).trim() || '{}';
      // For a route that must see what parsing hides, such as a duplicate key.
      Object.assign(request, { bodyText });
      done(null, parseObject(bodyText));
    } catch (error) {
      done(new DecklogError('invalid_input', `The body must be a JSON object: ${(error as Error).message}`));
    }
  });
}

function parseObject(text: string): object {
  const body: unknown = JSON.parse(text);
  if (typeof body !== 'object' || body === null || Array.isArray(body))
    throw new Error('it is another kind of value');
  if (isDeeperThan(MAX_NESTING_DEPTH, body))
    throw new Error(`it is nested more than ${MAX_NESTING_DEPTH} levels deep`);
  return body;
}
