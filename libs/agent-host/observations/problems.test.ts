import { SecretMask, withoutPathsOrSecrets } from './secret-mask.js';

const scrub = (text: string) => withoutPathsOrSecrets(text, new SecretMask(['secret-key']), ['/srv/my data']);

it.each([
  ["open '/srv/my data/x.json' with secret-key", "open '[path]' with [masked]"],
  ['at f (file:///opt/pi/cli.js:3:1)', 'at f ([path]:3:1)'],
  ['\u001b[31mPATH=/bin:/usr/bin\u001b[0m', 'PATH=[path]:[path]'],
  ['anthropic/claude at https://example.com/v1', 'anthropic/claude at https://example.com/v1'],
])('scrubs %j', (text, expected) => {
  expect(scrub(text)).toBe(expected);
});

it('keeps the start and the end of a long problem', () => {
  expect(scrub(`start ${'x'.repeat(9000)} end`)).toMatch(/^start x{900,1000} … x{900,1000} end$/);
});
