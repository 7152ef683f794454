// Makes a fresh clone ready to run. It needs nothing but Node, and does little when nothing has changed.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const OLDEST_NODE = '20.19';
const OLDEST_NODE_FOR_PI = '22.19';
const TOOLS = '.tools';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

function say(message) {
  console.error(`setup: ${message}`);
}

function fail(message) {
  say(message);
  process.exit(1);
}

/** Output goes to stderr, so that stdout holds only what the command after the set-up prints. */
function succeeds(command, ...args) {
  const { status, error } = spawnSync(command, args, { stdio: ['ignore', 2, 2] });
  if (error) say(error.message);
  return status === 0;
}

function isOnPath(program) {
  return (process.env.PATH ?? '').split(delimiter).some((folder) => existsSync(join(folder, program)));
}

function nodeIsOlderThan(version) {
  return process.versions.node.localeCompare(version, 'en', { numeric: true }) < 0;
}

function packagesIn(lockfile) {
  return JSON.parse(readFileSync(lockfile, 'utf8')).packages;
}

/** npm lists what it has installed once an install is whole, whichever npm command made it. */
function installMatchesLockfile() {
  const listing = 'node_modules/.package-lock.json';
  if (!existsSync(listing)) return false;
  const installed = packagesIn(listing);
  const wanted = Object.entries(packagesIn('package-lock.json')).filter(([path]) => path !== '');
  return wanted.every(([path, { version, optional }]) =>
    installed[path] ? installed[path].version === version : optional,
  );
}

function installPackages() {
  if (installMatchesLockfile()) return;
  say('Installing packages. Compiling SQLite can take a few minutes.');
  // The build tools are development packages, which NODE_ENV=production would leave out.
  if (!succeeds('npm', 'ci', '--include=dev', '--no-audit', '--no-fund')) {
    fail('`npm ci` failed. If SQLite did not compile, install python3, make and a C++ compiler.');
  }
}

function fetchNodeForPi() {
  const hasOne = !nodeIsOlderThan(OLDEST_NODE_FOR_PI) || process.env.DECKLOG_PI_NODE;
  if (hasOne || existsSync(join(TOOLS, 'bin', 'node'))) return;
  if (isOnPath('micromamba')) {
    say(`Fetching Node 22 for pi from conda-forge into ${TOOLS}.`);
    const prefix = join(process.cwd(), TOOLS);
    if (succeeds('micromamba', 'create', '-q', '-y', '-p', prefix, '-c', 'conda-forge', 'nodejs=22')) return;
  }
  say(`Warning: pi needs Node ${OLDEST_NODE_FOR_PI} or later. Use one, or name one in DECKLOG_PI_NODE.`);
}

/** By package, the names of its program. The first two make the sandbox, and pi searches with the others. */
const PROGRAMS = { bubblewrap: ['bwrap'], socat: ['socat'], ripgrep: ['rg'], 'fd-find': ['fd', 'fdfind'] };

/** Root installs them, and anyone else gets a copy that only Decklog uses. macOS has a sandbox of its own. */
function fetchPrograms() {
  const prefix = join(process.cwd(), TOOLS, 'sandbox');
  const packages = Object.keys(PROGRAMS).filter((name) => !PROGRAMS[name].some(isOnPath));
  const isFetched = (name) => existsSync(join(prefix, 'bin', PROGRAMS[name][0]));
  if (process.platform !== 'linux' || packages.every(isFetched)) return;
  const names = packages.join(' ');
  if (process.getuid() === 0 && isOnPath('apt-get')) {
    say(`Installing ${names}.`);
    // One source that is out of reach fails the update, and need not be the one that matters.
    succeeds('apt-get', '-qq', 'update');
    if (succeeds('apt-get', '-qq', 'install', '--no-install-recommends', ...packages)) return;
  }
  if (isOnPath('micromamba')) {
    say(`Fetching ${names} from conda-forge into ${TOOLS}.`);
    if (succeeds('micromamba', 'create', '-q', '-y', '-p', prefix, '-c', 'conda-forge', ...packages)) return;
  }
  const lack = /bubblewrap|socat/.test(names) ? 'agents have no sandbox' : 'pi lacks a search tool';
  say(`Warning: ${lack} until you run "sudo apt-get install ${names}", or the like.`);
}

function buildIsFresh() {
  // This file is written by the build's last step.
  const builtAt = statSync('dist/libs/client/index.js', { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const sources = ['apps', 'libs'].flatMap((folder) =>
    readdirSync(folder, { recursive: true }).map((path) => join(folder, path)),
  );
  return [...sources, 'package.json', 'package-lock.json'].every((path) => statSync(path).mtimeMs < builtAt);
}

function build() {
  if (buildIsFresh()) return;
  say('Building.');
  if (!succeeds('npm', 'run', '--silent', 'build')) fail('The build failed.');
}

/** npm runs this after an install in the clone, before a pack, and twice for an install from a git URL. */
function prepare() {
  if (!existsSync('node_modules/vite')) {
    // This is how npm tells a script of `--omit=dev`.
    if (process.env.NODE_ENV === 'production') return say('Not building: the build tools were left out.');
    installPackages();
  }
  build();
}

if (nodeIsOlderThan(OLDEST_NODE)) {
  fail(`Decklog needs Node ${OLDEST_NODE} or later, and this is ${process.versions.node}.`);
}
if (process.argv.includes('--prepare')) {
  prepare();
} else {
  installPackages();
  fetchNodeForPi();
  fetchPrograms();
  build();
}
