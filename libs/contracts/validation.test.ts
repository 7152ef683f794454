import { Command, DecklogError, Id, Target, Text } from './index.js';
import { Submission } from './tasks/task.js';
import { requireValid } from './validation.js';

const target = { conversation: 'c', branch: 'b', execution: 'e', controllerGeneration: 1 };

const task = { title: 't', prompt: 'p' };

function refusalOf(schema, value) {
  try {
    requireValid(schema, value, 'subject');
  } catch (error) {
    expect(error).toBeInstanceOf(DecklogError);
    expect(error.code).toBe('invalid_input');
    return error.message;
  }
  throw new Error('The value was accepted.');
}

it('returns a valid value itself', () => {
  expect(requireValid(Target, target, 'target')).toBe(target);
});

it.each([
  [
    'a wrong field',
    Target,
    { ...target, controllerGeneration: 0 },
    /^subject\.controllerGeneration must be a whole number of 1 or more\.$/,
  ],
  ['a number sent as text', Target, { ...target, controllerGeneration: '1' }, /must be a whole number/],
  ['a missing field', Target, { ...target, branch: undefined }, /^subject\.branch is missing/],
  ['an unknown field', Target, { ...target, colour: 'red' }, /^subject\.colour is not a known field/],
  [
    'an unknown operation',
    Command,
    { operation: 'launch' },
    /^subject\.operation must be one of observe, .*, not "launch"/,
  ],
  ['the field of the chosen variant', Command, { operation: 'create-draft', text: 1 }, /^subject\.text /],
  [
    'the allowed values',
    Command,
    { operation: 'answer-confirmation', confirmation: 'c', answer: 'yes' },
    /must be one of confirm, cancel\./,
  ],
  ['what is no object', Command, null, /must be an object/],
  [
    'both limits',
    Submission,
    { ...task, timeoutSeconds: 1e6 },
    /^subject\.timeoutSeconds must be a whole number from 1 to 86400\.$/,
  ],
  [
    'an empty text',
    Submission,
    { ...task, title: '' },
    /^subject\.title must be text of 1 to 200 characters\.$/,
  ],
  [
    'a long list',
    Submission,
    { ...task, checks: [...'abcdefghijklmnopqrstu'] },
    /must be a list of at most 20 items/,
  ],
  [
    'a repeat',
    Submission,
    { ...task, checks: ['a', 'a'] },
    /^subject\.checks must not hold the same item twice/,
  ],
])('names %s', (_what, schema, value, message) => {
  expect(refusalOf(schema, value)).toMatch(message);
});

it('does not echo a huge key whole', () => {
  expect(refusalOf(Target, { ...target, ['k'.repeat(100_000)]: 1 }).length).toBeLessThan(400);
});

it('counts characters, not code units', () => {
  expect(requireValid(Text, '😀'.repeat(262_144), 'text')).toHaveLength(524_288);
  expect(refusalOf(Text, 'a'.repeat(262_145))).toMatch(/at most 262144 characters/);
});

it('refuses an id with a line break at its end', () => {
  expect(refusalOf(Id, 'id\n')).toMatch(/must be up to 128 letters/);
});

it('refuses a huge chunk by its length, before its pattern can overflow the stack', () => {
  const chunk = { operation: 'append-upload', upload: 'u', revision: 1, offset: 0 };
  expect(refusalOf(Command, { ...chunk, dataBase64: 'A'.repeat(16_000_000) })).toMatch(
    /4 to 349528 characters/,
  );
});
