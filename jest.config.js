// Jest on Node 20 cannot require an ES module, so these are compiled to CommonJS along with our sources.
const esmOnlyPackages = [
  '@nestjs',
  'path-to-regexp',
  'cookie',
  'content-disposition',
  'file-type',
  'env-paths',
  'unbash',
];

export default {
  roots: ['<rootDir>/apps', '<rootDir>/libs', '<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  testTimeout: 120_000,
  maxWorkers: 2,
  reporters: ['default', '<rootDir>/test/support/no-skips-reporter.js'],
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  transformIgnorePatterns: [
    `/node_modules/(?!(.*/node_modules/)?(${esmOnlyPackages.join('|')})/)`,
    '/dist/(apps|libs)/',
  ],
  transform: {
    '\\.[jt]s$': [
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
