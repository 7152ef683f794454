// Jest on Node 20 cannot require an ES module, so these are compiled to CommonJS along with our sources.
const esmOnlyPackages = [
  '@nestjs',
  'path-to-regexp',
  'cookie',
  'content-disposition',
  'file-type',
  'env-paths',
  'unbash',
  'mime',
  'p-retry',
  'is-network-error',
  'birpc',
  '@anthropic-ai/sandbox-runtime',
];

// The long drills of load, faults and unusual set-ups, which only `npm run test:all` has the time for.
const drills = [
  'cockpit/agents',
  'cockpit/audit',
  'cockpit/commands',
  'cockpit/landing',
  'cockpit/recovery',
  'cockpit/search',
  'cockpit/status',
  'cockpit/typed-text',
  'containment/supervisor',
  'contracts/equivalence/compare',
  'e2e/extreme-content',
  'erasure/faults',
  'executions/faults',
  'faults/unreadable-log',
  'forges/refs',
  'host/providers',
  'hosts/faults',
  'hosts/older-log',
  'landing/crashes',
  'limits/sizes',
  'operations/outage',
  'people/two-servers',
  'sandbox/real-tools',
  'seats/clouds',
  'tasks/leases',
  'tasks/night',
  'tasks/order',
  'worktrees/account',
  'worktrees/against-git',
  'worktrees/review',
  'worktrees/unusual-repositories',
].map((name) => `<rootDir>/test/${name}.test.ts`);

export default {
  roots: ['<rootDir>/apps', '<rootDir>/libs', '<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  testPathIgnorePatterns: process.env.DECKLOG_TEST_MATRIX === 'whole' ? [] : drills,
  testTimeout: 120_000,
  maxWorkers: 2,
  reporters: ['default', '<rootDir>/test/support/no-skips-reporter.js'],
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  transformIgnorePatterns: [
    `/node_modules/(?!(.*/node_modules/)?(${esmOnlyPackages.join('|')})/)`,
    '/dist/(apps|libs)/',
  ],
  transform: {
    '\\.m?[jt]s$': [
      '@swc/jest',
      {
        module: { type: 'commonjs' },
        jsc: {
          target: 'es2023',
          parser: { syntax: 'typescript', decorators: true },
          transform: { legacyDecorator: true, decoratorMetadata: true },
        },
      },
    ],
  },
};
