import { modelProblemIn, withoutJson } from './model-problems.js';

const body = (type, message) => JSON.stringify({ type: 'error', error: { type, message } });

it.each([
  [`401 ${body('authentication_error', 'invalid x-api-key')}`, 'key-refused'],
  ['401 authentication_failed', 'key-refused'],
  ['Not logged in · Please run /login', 'key-missing'],
  [`400 ${body('invalid_request_error', 'Your credit balance is too low')}`, 'out-of-credit'],
  [`400 ${body('invalid_request_error', 'prompt is too long: 250000 tokens')}`, 'context-full'],
  [`429 ${body('rate_limit_error', 'Slow down')}`, 'rate-limited'],
  [`529 ${body('overloaded_error', 'Overloaded')}`, 'overloaded'],
  ['API Error: 500 Oh dear. If it persists, check your inference gateway.', 'provider-error'],
  ['API Error: 400 An image of 401 by 429 could not connect', 'request-refused'],
  ['The connection to the model failed', 'unreachable'],
  ['Something else', 'model-error'],
])('takes %s for %s', (error, problem) => {
  expect(modelProblemIn(error)).toBe(problem);
});

it.each([
  [`429 ${body('rate_limit_error', 'Slow {down}')}`, '429 Slow {down}'],
  ['API Error: 403 {"message":"Forbidden"} · Log in', 'API Error: 403 Forbidden · Log in'],
  ['No {JSON} here', 'No {JSON} here'],
  ['Nor here', 'Nor here'],
])('shows %s as %s', (error, shown) => {
  expect(withoutJson(error)).toBe(shown);
});
