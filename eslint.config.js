import { existsSync } from 'node:fs';
import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import reactHooks from 'eslint-plugin-react-hooks';
import globals from 'globals';
import typescript from 'typescript-eslint';

/** The libraries that each library may import. Apps may import any, and nothing imports an app. */
const libraries = {
  contracts: [],
  'event-log': ['contracts'],
  'event-sourcing': ['contracts', 'event-log'],
  access: ['contracts', 'event-log', 'event-sourcing'],
  conversations: ['contracts', 'event-log', 'event-sourcing'],
  executions: ['contracts', 'event-log', 'event-sourcing'],
  tasks: ['contracts', 'event-log', 'event-sourcing'],
  usage: ['contracts', 'event-sourcing', 'conversations', 'tasks'],
  attention: ['contracts', 'event-log', 'event-sourcing', 'conversations', 'executions', 'tasks'],
  audit: ['contracts', 'event-log', 'event-sourcing', 'access', 'conversations', 'executions', 'tasks'],
  search: ['contracts', 'event-sourcing', 'conversations', 'executions', 'tasks', 'audit'],
  fleet: ['contracts', 'event-log', 'event-sourcing'],
  'agent-host': ['contracts'],
  client: ['contracts'],
};
const librariesWithDeciders = ['access', 'attention', 'conversations', 'executions', 'tasks'];
const tests = ['**/*.test.ts', 'test/**', 'bench/**'];

function importDirections(library) {
  const forbidden = Object.keys(libraries).filter(
    (other) => other !== library && !libraries[library].includes(other),
  );
  // A folder inside a library may have the name of another library.
  const sameNamed = forbidden.filter((other) =>
    existsSync(`${import.meta.dirname}/libs/${library}/${other}`),
  );
  const siblings = sameNamed.length > 0 ? `(?!\\.\\./(${sameNamed.join('|')})/)` : '';
  return [
    { regex: '^(\\.\\./)+(apps|test)/', message: 'Libraries import neither apps nor test code.' },
    {
      regex: `^${siblings}(\\.\\./)+(${forbidden.join('|')})/`,
      message: `libs/${library} may not depend on this library.`,
    },
    { regex: '^@nestjs/', message: 'NestJS belongs in apps/server.' },
  ];
}

function pureDeciders(library) {
  const impure = 'Deciders are pure: time, ids and looked-up data come in with the command.';
  return {
    files: [`libs/${library}/**/*.ts`],
    ignores: [...tests, '**/read-model/**', `libs/${library}/index.ts`],
    rules: {
      'no-restricted-imports': [
        'error',
        {
          patterns: [
            ...importDirections(library),
            {
              regex: '^node:|^better-sqlite3$|^rxjs$|/(read-model|event-log|event-sourcing)/',
              allowTypeImports: true,
              message: impure,
            },
          ],
        },
      ],
      'no-restricted-globals': [
        'error',
        'process',
        'crypto',
        'fetch',
        'setTimeout',
        'setInterval',
        'performance',
      ],
      'no-restricted-syntax': [
        'error',
        { selector: "NewExpression[callee.name='Date'][arguments.length=0]", message: impure },
        { selector: "MemberExpression[object.name='Date'][property.name='now']", message: impure },
        { selector: "MemberExpression[object.name='Math'][property.name='random']", message: impure },
      ],
    },
  };
}

export default defineConfig(
  { ignores: ['dist', '.tools', 'coverage'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ['**/*.{ts,tsx}'], extends: [typescript.configs.recommended] },
  {
    files: ['apps/**/*.{ts,tsx}', 'libs/**/*.ts'],
    ignores: tests,
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/no-confusing-void-expression': [
        'error',
        { ignoreArrowShorthand: true, ignoreVoidReturningFunctions: true },
      ],
      '@typescript-eslint/no-unnecessary-condition': ['error', { allowConstantLoopConditions: true }],
      // NestJS declares its plain option objects as classes.
      '@typescript-eslint/no-unsafe-class-instance-assignment': 'off',
      '@typescript-eslint/no-extraneous-class': ['error', { allowWithDecorator: true }],
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }],
    },
  },
  Object.keys(libraries).map((library) => ({
    files: [`libs/${library}/**/*.ts`],
    ignores: tests,
    rules: { 'no-restricted-imports': ['error', { patterns: importDirections(library) }] },
  })),
  librariesWithDeciders.map(pureDeciders),
  {
    files: ['apps/cockpit/**/*.{ts,tsx}'],
    ignores: [...tests, 'apps/cockpit/vite.config.ts'],
    extends: [reactHooks.configs.flat.recommended],
    rules: {
      'no-restricted-imports': [
        'error',
        {
          patterns: [
            {
              regex: '^node:|^(\\.\\./)+(libs/(?!client/index\\.js$)|apps/|server/|cli/|test/)',
              message: 'The cockpit is built on libs/client and the public API alone.',
            },
          ],
        },
      ],
    },
  },
);
