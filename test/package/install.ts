import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';

/** Compiling it takes minutes, so each install is given the one that this checkout has. */
const SQLITE = 'node_modules/better-sqlite3';
const BINDING = 'build/Release/better_sqlite3.node';
const QUICKLY = ['--prefer-offline', '--no-audit', '--no-fund'];

/** Installs the commit that is checked out into the empty folder `project`. `scratch` is another. */
export type Install = (project: string, scratch: string) => Promise<void>;

/** Gives stdout, or fails with all that the program printed. */
export async function run(cwd: string, [program, ...args]: string[], env = {}): Promise<string> {
  // Jest's NODE_ENV would make the build a development one.
  const options = { cwd, env: { ...process.env, NODE_ENV: undefined, SCARF_ANALYTICS: 'false', ...env } };
  const { stdout } = await promisify(execFile)(program, args, options).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

export const fromPack: Install = async (project, scratch) => {
  const clone = await cloneInto(scratch);
  symlinkSync(resolve('node_modules'), join(clone, 'node_modules'));
  const tarball = join(clone, (await run(clone, ['npm', 'pack', '--silent'])).trim());
  writeManifest(project);
  await run(project, ['npm', 'install', ...QUICKLY, '--ignore-scripts', tarball]);
  cpSync(join(SQLITE, BINDING), join(project, SQLITE, BINDING));
};

/** Scripts must run, since one of them builds. SQLite's own finds the binding as a prebuilt one. */
export const fromGit: Install = async (project, scratch) => {
  const { version } = JSON.parse(readFileSync(join(SQLITE, 'package.json'), 'utf8'));
  const { versions, platform, arch } = process;
  const prebuilds = join(scratch, 'prebuilds');
  const archive = `better-sqlite3-v${version}-node-v${versions.modules}-${platform}-${arch}.tar.gz`;
  mkdirSync(prebuilds);
  await run(SQLITE, ['tar', '-czf', join(prebuilds, archive), BINDING]);
  writeManifest(project);
  const url = `git+${pathToFileURL(await cloneInto(scratch))}`;
  await run(project, ['npm', 'install', ...QUICKLY, url], {
    npm_config_better_sqlite3_local_prebuilds: prebuilds,
  });
};

async function cloneInto(scratch: string): Promise<string> {
  const clone = join(scratch, 'decklog');
  await run('.', ['git', 'clone', '--quiet', '.', clone]);
  return clone;
}

function writeManifest(project: string): void {
  const manifest = { private: true, type: 'module', allowScripts: { 'better-sqlite3': true } };
  writeFileSync(join(project, 'package.json'), JSON.stringify(manifest));
}
