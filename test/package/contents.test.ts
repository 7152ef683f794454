// The quick part of `npm run test:package`: what can be told without installing.
import { readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { normalize } from 'node:path';
import { run } from './install.js';

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
/** Static imports, and the dynamic ones by which the command loads what it seldom needs. */
const IMPORTS = [
  /^(?:import|export) (?:.* from )?["']([^"']+)["'];$/gm,
  /^(?:\w+ \S+ = )?require\("([^"]+)"\);$/gm,
  // What the bundler makes of `import()`. NestJS wraps those of its optional packages in a function.
  /(?<!=> )Promise\.resolve\(\)\.then\(\(\) => [^"\n]*require\("([^"]+)"\)/g,
];
let packed: string[];

beforeAll(async () => {
  const [{ files }] = JSON.parse(await run('.', ['npm', 'pack', '--dry-run', '--ignore-scripts', '--json']));
  packed = files.map(({ path }) => path);
});

it('packs the command, the cockpit and the client, and no sources', () => {
  const entries = [manifest.bin.decklog, ...Object.values(manifest.exports['./client'])].map(normalize);
  expect(packed).toEqual(expect.arrayContaining([...entries, 'dist/apps/cockpit/index.html', 'LICENSE']));
  expect(packed.filter((file) => /^(apps|libs|test)\//.test(file))).toEqual([]);
});

it('depends on every package that its code and types import', () => {
  const imported = packed
    .filter((file) => /^dist\/(apps\/cli|libs)\/.*\.(js|d\.ts)$/.test(file))
    .flatMap((file) => IMPORTS.flatMap((form) => [...readFileSync(file, 'utf8').matchAll(form)]))
    .map(([, specifier]) => specifier)
    .filter((specifier) => !specifier.startsWith('.') && !isBuiltin(specifier))
    .map((specifier) => /^(@[^/]+\/)?[^/]+/.exec(specifier)![0]);
  expect(imported).toEqual(expect.arrayContaining(['better-sqlite3', 'google-auth-library', 'rxjs']));
  expect([...new Set(imported)].filter((name) => !manifest.dependencies[name])).toEqual([]);
});
