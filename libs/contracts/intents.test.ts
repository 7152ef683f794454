import { allowableIn } from './intents.js';

const intent = (tool, given) => JSON.stringify({ arguments: given, tool });

it.each([
  ['bash', { command: 'npm test' }, 'command', 'npm test'],
  ['Bash', { command: 'a && b', description: 'Any words', timeout: 5 }, 'command', 'a && b'],
  ['network', { host: 'example.com', port: 443 }, 'host', 'example.com:443'],
  ['network', { host: '2001:db8::1', port: 80 }, 'host', '[2001:db8::1]:80'],
])('finds what a rule would cover in %s %j', (tool, given, covers, text) => {
  expect(allowableIn(intent(tool, given))).toEqual({ covers, text });
});

it.each([
  ['an argument that may change what runs', intent('Bash', { command: 'ls', run_in_background: true })],
  ['a masked secret', intent('bash', { command: 'curl -u [masked] example.com' })],
  ['a very long command', intent('bash', { command: 'x'.repeat(9000) })],
  ["another tool's command", intent('mcp__box__run', { command: 'ls' })],
  ['a write', intent('write', { path: 'a', content: '' })],
  ['a connection with more to it', intent('network', { host: 'a', port: 1, command: 'ls' })],
  ['no arguments', intent('bash', null)],
  ['text that was cut short', '{"arguments":{"command":"ls'],
  ['null', 'null'],
])('finds nothing in %s', (_, text) => {
  expect(allowableIn(text)).toBeNull();
});
