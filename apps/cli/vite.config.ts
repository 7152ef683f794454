import { chmodSync, readdirSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { defineConfig } from 'vite';

/** A worker thread is started by its file's name, so each is an entry, beside the chunk that starts it. */
const threads = readdirSync('libs', { recursive: true, encoding: 'utf8' })
  .filter((path) => path.endsWith('-thread.ts'))
  .map((path): [string, string] => [`chunks/${basename(path, '.ts')}`, join(process.cwd(), 'libs', path)]);

/** These hold native code or files of their own, or are large and seldom needed. Each is in `dependencies`. */
const LOADED_FROM_NODE_MODULES = [
  'better-sqlite3',
  /^swagger-ui-dist/,
  /^@eventstore\/db-client/,
  '@grpc/grpc-js',
  'protobufjs',
  'openai',
  '@anthropic-ai/sdk',
  /^@(aws-sdk|smithy)\//,
  'google-auth-library',
];
/** What NestJS and ws would use if it were installed. */
const NEVER_INSTALLED = [
  /^@nestjs\/(axios|microservices|mongoose|platform-express|platform-socket\.io|sequelize|typeorm)/,
  /^@fastify\/(multipart|view)$/,
  '@mikro-orm/core',
  /^class-(transformer|validator)/,
  'bufferutil',
  'utf-8-validate',
];

/** With what they import, these make one file, since each file costs a command about a millisecond. */
const NEARLY_ALWAYS_NEEDED =
  /(cli\/(bare-program|connection|ids|terminal\/(output|flags))|client\/http\/.*)\.ts$/;

// The command is bundled because loading its thousands of modules one by one took most of a server's start.
export default defineConfig({
  logLevel: 'warn',
  plugins: [
    {
      name: 'executable',
      writeBundle({ dir = '' }) {
        // `npm link` does this only once, and each build makes the file anew.
        chmodSync(`${dir}/main.js`, 0o755);
        writeFileSync(`${dir}/package.json`, '{ "type": "commonjs" }\n');
      },
    },
  ],
  ssr: { noExternal: true },
  resolve: {
    alias: [
      // The package's CommonJS build hides its imports from a bundler.
      { find: 'jsonc-parser', replacement: 'jsonc-parser/lib/esm/main.js' },
      // This one's has to be loaded whole, and a command needs a tenth of it.
      { find: /^rxjs(\/operators)?$/, replacement: resolve('node_modules/rxjs/dist/esm$1/index.js') },
    ],
  },
  build: {
    ssr: true,
    target: 'node20.19',
    outDir: '../../dist/apps/cli',
    emptyOutDir: true,
    license: { fileName: 'licenses.md' },
    rolldownOptions: {
      input: { main: join(process.cwd(), 'apps/cli/main.ts'), ...Object.fromEntries(threads) },
      external: [...LOADED_FROM_NODE_MODULES, ...NEVER_INSTALLED],
      checks: { bundlerTimings: false, ineffectiveDynamicImport: false },
      // NestJS and OpenAPI name things after their classes.
      output: {
        // Node's loader of ES modules would add a quarter to the time of a short command.
        format: 'cjs',
        strict: true,
        dynamicImportInCjs: false,
        entryFileNames: '[name].js',
        chunkFileNames: 'chunks/[name].js',
        keepNames: true,
        codeSplitting: { groups: [{ name: 'common', test: NEARLY_ALWAYS_NEEDED }] },
      },
    },
  },
});
