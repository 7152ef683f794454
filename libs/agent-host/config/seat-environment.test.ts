import { SecretMask } from '../observations/secret-mask.js';
import { seatSecrets } from './seat-environment.js';

const env = {
  SSH_KEY: 'first-line-of-it\r\nsecond-line-of-it\n',
  DB: 'postgres://app:p%40ss-w0rd-1@db/app',
  QUOTED_TOKEN: 'say "open" now',
  HOOK: 'any-name-at-all',
  CACHE: '/var/cache/app',
  GIT_AUTHOR_NAME: 'The build agent',
};
const mcpServers = {
  docs: {
    type: 'http',
    url: 'http://127.0.0.1/mcp',
    headers: { Authorization: 'Bearer written-in-the-file' },
  },
  notes: { type: 'stdio', env: { API_KEY: 'also-in-the-file', TOKEN: '${QUOTED_TOKEN}' } },
};
const seat = {
  harness: 'pi',
  env: ['SSH_KEY', 'DB', 'QUOTED_TOKEN', 'CACHE', 'GIT_AUTHOR_NAME'],
  secrets: ['HOOK'],
  mcpServers,
};
const mask = new SecretMask(seatSecrets(seat, env));

it.each([
  'second-line-of-it',
  'p@ss-w0rd-1',
  'say \\"open\\" now',
  'say%20%22open%22%20now',
  'any-name-at-all',
  'written-in-the-file',
  'also-in-the-file',
])('masks %s', (printed) => expect(mask.text(`<${printed}>`)).toBe('<[masked]>'));

it.each(['/var/cache/app', '${QUOTED_TOKEN}'])('leaves %s alone', (text) =>
  expect(mask.text(text)).toBe(text),
);

it("leaves a git author's name", () => expect(mask.text('The build agent')).toBe('The build agent'));
