import { existsSync } from 'node:fs';
import { mkdir, readdir, realpath, stat, symlink, utimes } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';
import { eraseFolder, isInside } from '../paths.js';

/** Version managers look for these in `HOME`, so an agent's own gets a link to each. */
const MANAGERS = [
  ...['.rustup', '.nvm', '.pyenv', '.rbenv', '.nodenv', '.goenv', '.jenv', '.volta', '.ghcup'],
  ...['.asdf', '.tool-versions', '.sdkman/candidates', '.local/share/mise'],
];
/** Links on the PATH lead into these. */
const INSTALLERS = ['uv/python', 'uv/tools', 'pipx', 'fnm', '../pipx'].map((name) => `.local/share/${name}`);
/** Each names a toolchain that lies elsewhere, or certificates. They are passed on. */
export const FOLDER_VARIABLES = [
  ...['RUSTUP_HOME', 'NVM_DIR', 'PYENV_ROOT', 'RBENV_ROOT', 'ASDF_DATA_DIR', 'MISE_DATA_DIR', 'VOLTA_HOME'],
  ...['JAVA_HOME', 'GOROOT', 'DOTNET_ROOT', 'NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE', 'SSL_CERT_DIR'],
];
/** Where package managers keep what they download. */
const CACHES = ['.cache', '.npm', '.yarn', '.bun', '.cargo', 'go', '.m2', '.gradle', '.nuget', '.gem'];
const KEEP_CACHE_MS = 14 * 24 * 60 * 60 * 1000;

/** The account's toolchains, and the files in them that may hold a login. */
export async function toolchainsOf(
  env: NodeJS.ProcessEnv,
  home: string,
): Promise<Record<'programs' | 'credentials', string[]>> {
  const onPath = (env.PATH ?? '').split(delimiter).filter(isAbsolute);
  const versions = join(env.NVM_DIR ?? join(home, '.nvm'), 'versions/node');
  const nodes = (await readdir(versions).catch(() => [])).map((name) => join(versions, name));
  return {
    programs: [
      ...[...MANAGERS, ...INSTALLERS].map((name) => join(home, name)),
      ...FOLDER_VARIABLES.flatMap((name) => env[name] ?? []).filter(isAbsolute),
      ...onPath.flatMap((folder) => installationOf(folder, home)),
    ],
    credentials: [...nodes, ...onPath.map(dirname)].map((prefix) => join(prefix, 'etc/npmrc')),
  };
}

/** What a program or script needs in order to run: its packages, or else its folder. */
export async function filesOfProgram(file: string, home: string): Promise<string[]> {
  const path = await realpath(file).catch(() => file);
  const packages = /^.*?\/node_modules(?=\/)/.exec(path)?.[0];
  if (packages) return [file, packages];
  const folder = dirname(path);
  const isCommon = isInside(folder, home) || folder.split('/').length < 3;
  return [file, ...(isCommon ? [] : installationOf(folder, home))];
}

/** A `bin` folder comes with its libraries, but not with all else beside it, such as `~/.cargo/credentials.toml`. */
function installationOf(folder: string, home: string): string[] {
  const prefix = dirname(folder);
  // A version manager's stand-ins lead to all the rest of it.
  if (basename(folder) === 'shims') return [prefix];
  if (basename(folder) !== 'bin') return [folder];
  // In the home folder, `share` is where every program keeps its data.
  const share = [home, join(home, '.local')].includes(prefix) ? [] : ['share'];
  return ['bin', 'lib', 'lib64', 'libexec', 'include', 'pyvenv.cfg', ...share].map((name) =>
    join(prefix, name),
  );
}

export function accountHome({ HOME }: NodeJS.ProcessEnv): string {
  return HOME || homedir();
}

/** Links a new home folder to the account's version managers, and to caches that outlast it. */
export async function furnishHome(home: string, cache: string, env: NodeJS.ProcessEnv): Promise<void> {
  const account = accountHome(env);
  await mkdir(cache, { recursive: true, mode: 0o711 });
  await utimes(cache, new Date(), new Date());
  // An agent writes in its cache and may have left anything under these names, so a failure is its own loss.
  await Promise.allSettled([
    ...CACHES.flatMap((name) => [mkdir(join(cache, name)), symlink(join(cache, name), join(home, name))]),
    ...MANAGERS.filter((name) => existsSync(join(account, name))).map(async (name) => {
      await mkdir(dirname(join(home, name)), { recursive: true });
      await symlink(join(account, name), join(home, name));
    }),
  ]);
}

/** A conversation's set-up command, agent and checks share it, and nobody else sees it. */
export function cacheFolder(dataDir: string, conversation: string): string {
  return join(dataDir, 'caches', encodeURIComponent(conversation));
}

export async function removeCache(folder: string): Promise<void> {
  await eraseFolder(folder).catch(() => undefined);
}

export async function removeUnusedCaches(dataDir: string): Promise<void> {
  const root = join(dataDir, 'caches');
  await Promise.allSettled(
    (await readdir(root).catch(() => [])).map(async (name) => {
      const { mtimeMs } = await stat(join(root, name));
      if (Date.now() - mtimeMs > KEEP_CACHE_MS) await removeCache(join(root, name));
    }),
  );
}
