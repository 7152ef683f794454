import type { FastifyInstance } from 'fastify';
import { DecklogError } from '../contracts/index.js';
import { isDeeperThan, isObject } from '../contracts/json-values.js';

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
  if (!isObject(body)) throw new Error('it is another kind of value');
  if (isDeeperThan(MAX_NESTING_DEPTH, body))
    throw new Error(`it is nested more than ${MAX_NESTING_DEPTH} levels deep`);
  return body;
}

/**
 * For JSON that is yet to be parsed, when empty arrays and objects would take some thirty times their bytes.
 * It counts commas and opening brackets, since each value but the outermost follows one.
 */
export function requireFewValues(json: string, limit: number, subject: string): void {
  if (json.length <= limit) return;
  let values = 1;
  for (let index = 0; index < json.length && values <= limit; index += 1) {
    const character = json[index];
    if (character === '"') index = endOfString(json, index);
    else if (character === ',' || character === '[' || character === '{') values += 1;
  }
  if (values > limit)
    throw new DecklogError('too_large', `${subject} can hold ${limit} values, at all depths together.`);
}

/** A quote closes its string unless an odd number of backslashes stands before it. */
function endOfString(json: string, start: number): number {
  for (let end = json.indexOf('"', start + 1); end >= 0; end = json.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (json[end - backslashes - 1] === '\\') backslashes += 1;
    if (backslashes % 2 === 0) return end;
  }
  return json.length;
}
