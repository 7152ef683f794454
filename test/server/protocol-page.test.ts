import { readFileSync } from 'node:fs';
import { CLOSE_CODES, ERROR_STATUS, REASONS } from '../../libs/contracts/index.js';
import { describeOnHarness } from '../support/harnesses.js';
import { say, shell } from '../support/scripted-model.js';
import { Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { RawSocket } from '../support/validated-client.js';

type Variables = Record<string, unknown>;

const page = readFileSync('docs/protocol.md', 'utf8');
const stage = new Stage();

/** The variables, with any that the pattern newly binds, if the value has all that the pattern has. */
function match(pattern: unknown, value: unknown, variables: Variables): Variables | undefined {
  if (typeof pattern === 'string' && pattern.startsWith('$')) {
    return pattern in variables
      ? match(variables[pattern], value, variables)
      : { ...variables, [pattern]: value };
  }
  if (typeof pattern !== 'object' || pattern === null) return pattern === value ? variables : undefined;
  if (Array.isArray(pattern) && pattern.length !== (value as unknown[] | undefined)?.length) return undefined;
  return Object.entries(pattern).reduce<Variables | undefined>(
    (bound, [key, part]) => bound && match(part, (value as Variables | undefined)?.[key], bound),
    variables,
  );
}

describeOnHarness('claude-code', "the protocol page's transcript", (harness) => {
  it('is what the server says, in that order', async () => {
    stage.model.on("What is today's date?", say('Checking.'), shell('date'));
    const { conversation } = await stage.admin.createConversation({ seat: harness, workspace: 'main' });
    const socket = await RawSocket.open({ url: stage.server.url, token: stage.admin.token });
    const lines = /```transcript\n([^]*?)```/.exec(page)![1]!.split('\n').filter(Boolean);
    let variables: Variables = { $conversation: conversation };
    let passed = 0;

    for (const line of lines) {
      if (line.startsWith('>')) {
        socket.socket.send(line.slice(2).replace(/"(\$\w+)"/g, (_, name) => JSON.stringify(variables[name])));
        continue;
      }
      variables = await until(() => {
        while (passed < socket.log.frames.length) {
          const bound = match(JSON.parse(line.slice(2)), socket.log.frames[passed++], variables);
          if (bound) return bound;
        }
      }, line);
    }
    expect(Object.keys(variables)).toContain('$approval');
  });
});

it('lists every reason code, error code and close code', () => {
  const expected = [
    ...Object.keys({ ...REASONS, ...ERROR_STATUS }).map((code) => `\`${code}\``),
    ...Object.values(CLOSE_CODES).map((code) => `| ${code} `),
  ];
  const pages = page + readFileSync('docs/routes.md', 'utf8');
  expect(expected.filter((code) => !pages.includes(code))).toEqual([]);
});
