import type { FastifyInstance } from 'fastify';
import { DecklogError } from '../contracts/index.js';
import { isDeeperThan } from '../contracts/nesting.js';
import { requireFewValues } from './json-values.js';

export const MAX_BODY_BYTES = 1024 * 1024;
const MAX_BODY_VALUES = 200_000;
const MAX_NESTING_DEPTH = 128;

/** Any content type will do, so `curl -d` works as typed. Other sites' forms are kept out by their `Origin`. */
export function takeBodiesAsBytes(fastify: FastifyInstance): void {
  fastify.removeAllContentTypeParsers();
  fastify.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, bytes, done) => done(null, bytes));
  // An answered request lingers until the next full collection, which its body would bring on sooner.
  fastify.addHook('onResponse', (request, _reply, done) => {
    Object.assign(request, { body: undefined });
    done();
  });
}

export function parseBody(bytes: Buffer | undefined): object {
  if (!bytes) return {};
  try {
    const text = bodyTextOf(bytes);
    requireFewValues(text, MAX_BODY_VALUES, 'A body');
    return parseObject(text);
  } catch (error) {
    if (error instanceof DecklogError) throw error;
    throw new DecklogError('invalid_input', `The body must be a JSON object: ${(error as Error).message}`);
  }
}

/** A route that must see what parsing hides, such as a duplicate key, calls it with its request's own body. */
export function bodyTextOf(bytes: Buffer | undefined): string {
  return new TextDecoder('utf-8', { fatal: true }).decode(bytes).trim() || '{}';
}

function parseObject(text: string): object {
  const body: unknown = JSON.parse(text);
  if (typeof body !== 'object' || body === null || Array.isArray(body))
    throw new Error('it is another kind of value');
  if (isDeeperThan(MAX_NESTING_DEPTH, body))
    throw new Error(`it is nested more than ${MAX_NESTING_DEPTH} levels deep`);
  return body;
}
