import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { decklogProgram } from '../../apps/cli/all-commands.js';
import { bareProgram } from '../../apps/cli/bare-program.js';
import { COMMAND_FILES } from '../../apps/cli/command-files.js';

let program;
beforeAll(async () => (program = await decklogProgram()));

const sources = ['apps', 'libs']
  .flatMap((top) => readdirSync(top, { recursive: true, encoding: 'utf8' }).map((name) => join(top, name)))
  .filter((path) => /(?<!\.test)\.tsx?$/.test(path))
  .map((path) => readFileSync(path, 'utf8'));

/** Placeholders and values may stand between a command and its options. */
const ADVICE = /(?<![\w./-])decklog( [a-z][a-z-]*)+( (--[a-z-]+|[A-Z]+|\$\{[^}]*\}))*/g;
/** `onlyMatch` is given the command that lists what can be named. */
const LISTING = /onlyMatch\([^;]*?'([a-z ]+)',?\s*\);/g;

function exists(advice: string): boolean {
  const words = advice.split(' ').slice(1);
  let command = program;
  while (command.commands.length > 0 && /^[a-z]/.test(words[0] ?? '')) {
    const name = words.shift();
    command = command.commands.find((inner) => [inner.name(), ...inner.aliases()].includes(name));
    if (!command) return false;
  }
  const options = [command, ...command.commands].flatMap(({ options }) => options.map(({ long }) => long));
  return words.every((word) => !word.startsWith('--') || options.includes(word));
}

it('advises only commands and options that exist, in the command, the server and the cockpit', () => {
  const advice = sources.flatMap((text) => [
    ...(text.match(ADVICE) ?? []),
    ...[...text.matchAll(LISTING)].map(([, listing]) => `decklog ${listing}`),
  ]);
  expect(advice).toEqual(expect.arrayContaining(['decklog doctor', 'decklog task list']));
  // The server's refusals tell people to archive a conversation, whichever client they use.
  expect([...advice, 'decklog archive'].filter((one) => !exists(one))).toEqual([]);
  expect(['decklog shelve', 'decklog task shelve', 'decklog stop ID --now'].filter(exists)).toEqual([]);
});

it('lists every command under a heading of the help', () => {
  const ungrouped = program.commands.filter((command) => !command.helpGroup());
  expect(ungrouped.map((command) => command.name())).toEqual([]);
});

it('finds each command in the file that is loaded for it', async () => {
  for (const [names, load] of Object.entries(COMMAND_FILES)) {
    const alone = bareProgram();
    (await load())(alone);
    expect(alone.commands.map((command) => command.name()).sort()).toEqual(names.split(' ').sort());
  }
});
