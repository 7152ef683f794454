import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import reactHooks from 'eslint-plugin-react-hooks';
import globals from 'globals';
import typescript from 'typescript-eslint';

// Which library may import which is in .dependency-cruiser.cjs.
const tests = ['**/*.test.ts', 'test/**', 'bench/**'];
const impure = 'Deciders are pure: time, ids and looked-up data come in with the command.';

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
  {
    files: ['libs/{agent-host,client,contracts,event-log}/**/*.ts'],
    rules: {
      'no-restricted-imports': [
        'error',
        { patterns: [{ regex: '^@nestjs/', message: 'This runs without NestJS.' }] },
      ],
    },
  },
  {
    files: ['libs/*/domain/**/*.ts'],
    ignores: tests,
    rules: {
      'no-restricted-imports': [
        'error',
        {
          patterns: [
            {
              regex:
                '^(node:|@nestjs/)|^(better-sqlite3|rxjs|ulid)$|\\.\\./(api|processes|projections|event-log|event-sourcing)/',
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
  },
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
