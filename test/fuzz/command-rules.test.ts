import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { judgeCommand } from '../../libs/agent-host/policy/command-rules.js';
import { runs } from './mutations.js';

const folder = mkdtempSync(join(tmpdir(), 'decklog-fuzz-'));
afterAll(() => rmSync(folder, { recursive: true }));

it('allows by a rule only what Bash then runs as that rule says', () => {
  // None of these can spell a path or a builtin that does anything.
  const pieces = [
    ...[
      'good',
      'bad',
      'x',
      ' ',
      ' ',
      ' ',
      '\t',
      '\n',
      ';',
      '&&',
      '||',
      '|',
      '&',
      '|&',
      '#',
      '!',
      '=',
      'x=',
      '-',
    ],
    ...[
      '"',
      "'",
      '""',
      "''",
      '\\',
      '\\\n',
      '$',
      '$x',
      "$'",
      '$"',
      '$(',
      '${',
      '`',
      '(',
      ')',
      '{',
      '}',
      ',',
      '{x,x}',
    ],
    ...['<', '>', '<(', '*', '?', '[', ']', '[x]', '~', '\u00a0', 'time ', '"$(bad)"', '`bad`'],
  ];
  const commands = fc
    .tuple(
      fc.constantFrom('good ', 'good x', ''),
      fc.array(fc.constantFrom(...pieces), { maxLength: 5 }),
      fc.constantFrom('', ' bad', 'good'),
    )
    .map(([start, middle, end]) => start + middle.join('') + end);
  const policy = { mode: 'ask', allow: ['good *'], deny: [] } as const;
  const allowed = [...new Set(fc.sample(commands, runs(3000)))].filter(
    (command) => judgeCommand(policy, command)?.allow,
  );
  expect(allowed.length).toBeGreaterThan(200);

  // No program can be found. Bash names each that it looks for, and any file that a glob or a redirect touches.
  writeFileSync(join(folder, 'x'), '');
  const script = `PATH=/nonexistent; x=expanded
    good() { [[ $* != *expanded* ]] || echo "$number: a variable" >&3; }
    command_not_found_handle() { echo "$number: $1" >&3; }
    number=0; while IFS= read -rd '' line; do eval "$line" </dev/null; files=(*)
      [[ \${files[*]} == x ]] || { echo "$number: a file" >&3; exit; }; number=$((number + 1)); done; echo done >&3`;
  const { output } = spawnSync('bash', ['--norc', '-c', script], {
    cwd: folder,
    env: { PATH: process.env.PATH },
    input: allowed.map((command) => `${command}\0`).join(''),
    stdio: ['pipe', 'ignore', 'ignore', 'pipe'],
    timeout: 60_000,
  });
  const reports = String(output[3]).trim().split('\n');
  expect(reports.map((line) => line.replace(/^\d+/, (number) => JSON.stringify(allowed[number])))).toEqual([
    'done',
  ]);
});

const guarded = { mode: 'auto', allow: [], deny: ['git push *'] } as const;

it('never allows a denied command, however it is wrapped', () => {
  const quoted = (command) => `'${command.replaceAll("'", `'\\''`)}'`;
  const wrapping = fc.constantFrom(
    ...[
      'sudo -u ann ',
      'env A=1 ',
      '/usr/bin/nice -n 5 ',
      'timeout 5 ',
      'eval ',
      'A=1 ',
      'ls && ',
      'ls | ',
      '! ',
    ].map(
      (prefix) => (command) =>
        `${prefix}sh -c ${quoted(command)}`.replace(/^eval (.*)/s, (_, rest) => `eval ${quoted(rest)}`),
    ),
    (command) => `echo "$( ${command} )"`,
    (command) => `( ${command} )`,
    (command) => `cat <( ${command} )`,
    (command) => `if true; then ${command}; fi`,
    (command) => `for a in b; do ${command}; done`,
    (command) => `case a in a) ${command};; esac`,
    (command) => `echo \${a:-$( ${command} )}`,
    (command) => `/bin/bash -lc ${quoted(command)}`,
  );
  const denied = fc.constantFrom(
    'git push',
    '"git" pu\'\'sh -f',
    '/usr/bin/git push',
    'g\\it push',
    'env git push',
  );
  const isHeld = fc.property(denied, fc.array(wrapping, { maxLength: 6 }), (command, wrappings) => {
    return (
      judgeCommand(
        guarded,
        wrappings.reduce((inner, wrap) => wrap(inner), command),
      )?.allow !== true
    );
  });
  fc.assert(isHeld, runs(400));
});

it('asks a person about a command whose readings multiply past the limit', () => {
  expect(judgeCommand(guarded, 'env eval ls')).toMatchObject({ allow: true });
  expect(judgeCommand(guarded, `${'env eval '.repeat(10_000)}ls`)).toBeNull();
});
