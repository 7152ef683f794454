// Makes the package `decklog-client` in dist/client, from the client that `npm run build` has compiled.
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import ts from 'typescript';
import { build } from 'vite';

const NAME = 'decklog-client';
const ENTRY = resolve('dist/libs/client/index');
const FOLDER = resolve('dist/client');
/** These choose between Node's WebSocket and a browser's. RxJS alone would install 11 MB, so the rest is bundled. */
const DEPENDENCIES = ['isomorphic-ws', 'ws'];

await build({
  configFile: false,
  logLevel: 'warn',
  build: {
    lib: { entry: `${ENTRY}.js`, formats: ['es'], fileName: 'index' },
    outDir: FOLDER,
    target: 'es2023',
    minify: false,
    license: { fileName: 'licenses.md' },
    rolldownOptions: { external: DEPENDENCIES, output: { comments: { jsdoc: false } } },
  },
});

/** For each file of types that the client's own lead to, the name of its module. These are short, since they recur. */
const names = new Map();
const modules = [];
const withoutComments = ts.createPrinter({ removeComments: true });
const SPECIFIER = /(?<=\bfrom |\bimport\(|^import )["']([^"']+)["']/gm;

function declare(file) {
  if (names.has(file)) return names.get(file);
  const name = `'decklog:${names.size}'`;
  names.set(file, name);
  const source = ts.createSourceFile(file, readFileSync(file, 'utf8'), ts.ScriptTarget.Latest);
  const options = { moduleResolution: ts.ModuleResolutionKind.Bundler };
  const body = (file.includes('node_modules') ? withoutComments.printFile(source) : source.text)
    .replace(/^ +|^\/\/\/.*/gm, '')
    .replace(/^(export )?declare /gm, '$1')
    .replace(SPECIFIER, (quoted, specifier) => {
      const { resolvedModule } = ts.resolveModuleName(specifier, file, options, ts.sys);
      return resolvedModule ? declare(resolvedModule.resolvedFileName) : quoted;
    });
  modules.push(`declare module ${name} {\n${body}}\n`);
  return name;
}

// Hundreds of small files would take more of a disk than their text does, so they become modules of one.
const entry = declare(`${ENTRY}.d.ts`);
const write = (file, text) => writeFileSync(join(FOLDER, file), text);
write('modules.d.ts', modules.join(''));
write('index.d.ts', `/// <reference path="modules.d.ts" />\nexport * from ${entry};\n`);

const { version, license, engines, dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const manifest = {
  ...{ name: NAME, version, license, engines },
  description: 'The typed client of a Decklog server, for Node and browsers',
  type: 'module',
  exports: { types: './index.d.ts', default: './index.js' },
  dependencies: Object.fromEntries(DEPENDENCIES.map((name) => [name, dependencies[name]])),
};
write('package.json', `${JSON.stringify(manifest, null, 2)}\n`);
write('README.md', readFileSync('docs/client.md', 'utf8').replace(/\[([^\]]+)\]\(\w[^)]*\)/g, '$1'));
copyFileSync('LICENSE', join(FOLDER, 'LICENSE'));
// Only its types are in the package, so the bundler does not know of it.
copyFileSync('node_modules/@sinclair/typebox/license', join(FOLDER, 'license-typebox'));
