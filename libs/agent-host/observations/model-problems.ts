import type { ModelProblem } from '../../contracts/index.js';

/** Harnesses pass on a provider's error as text, which begins with the HTTP status if there was one. The first match counts. */
const SIGNS: [ModelProblem, RegExp][] = [
  ['key-missing', /no api key|not logged in/i],
  ['context-full', /prompt is too long|context.(length|window)/i],
  ['out-of-credit', /^402\b|credit balance|billing_error|exceeded your current quota/i],
  ['key-refused', /^40[13]\b|invalid (x-)?api.key|failed to authenticate/i],
  ['unknown-model', /^404\b|issue with the selected model/i],
  ['rate-limited', /^429\b|\(429\)/],
  ['overloaded', /^(503|529)\b|overloaded/i],
  ['provider-error', /^5\d\d\b/],
  ['request-refused', /^4\d\d\b/],
  ['output-limit', /output token maximum/i],
  ['unreachable', /connect|fetch failed|timed out|terminated|socket|ENOTFOUND/i],
];

export function modelProblemIn(error: string): ModelProblem {
  const text = error.replace(/^API Error: /, '');
  return SIGNS.find(([, sign]) => sign.test(text))?.[0] ?? 'model-error';
}

/** Puts the message of a provider's JSON error in its place. */
export function withoutJson(error: string): string {
  const [start, end] = [error.indexOf('{'), error.lastIndexOf('}') + 1];
  try {
    const body = JSON.parse(error.slice(start, end)) as { message?: unknown; error?: { message?: unknown } };
    const message = body.error?.message ?? body.message ?? body.error;
    return typeof message === 'string' ? error.slice(0, start) + message + error.slice(end) : error;
  } catch {
    // It holds no JSON.
    return error;
  }
}
