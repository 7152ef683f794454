// Gets the programs that the tests use and this machine lacks. It needs no root, and installs nothing system-wide.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { findChromium } from '../test/cockpit/chromium.js';

/** npm and npx put this folder on the PATH. */
const BIN = resolve('node_modules/.bin');
const CACHE = resolve('node_modules/.cache/test-tools');
const UNPACKED = join(CACHE, 'root');

const PROGRAMS: Record<string, string[]> = {
  tini: ['-s', 'true'],
  'git-lfs': ['version'],
  bwrap: ['--version'],
  socat: ['-V'],
};
const packageOf = (program: string): string => (program === 'bwrap' ? 'bubblewrap' : program);

const say = (message: string): void => console.error(`setup: ${message}`);
const works = (program: string, args: string[]): boolean => spawnSync(program, args).status === 0;
const missingPrograms = (): string[] =>
  Object.entries(PROGRAMS).flatMap(([program, args]) => (works(program, args) ? [] : program));

function succeeds(command: string, ...args: string[]): boolean {
  return spawnSync(command, args, { stdio: ['ignore', 'ignore', 'inherit'] }).status === 0;
}

/** Given folders of its own, apt lets any user download packages, with those of their needs that the machine lacks. */
function unpackFromApt(packages: string[]): void {
  say(`Unpacking ${packages.join(', ')} from the system's package source into ${UNPACKED}.`);
  const state = join(CACHE, 'apt');
  const archives = join(state, 'archives');
  for (const folder of [join(state, 'lists'), archives])
    mkdirSync(join(folder, 'partial'), { recursive: true });
  const options = [`Dir::State::Lists=${state}/lists`, `Dir::Cache=${state}`, 'Debug::NoLocking=true'];
  const apt = (...args: string[]): boolean =>
    succeeds('apt-get', '-qq', ...options.flatMap((option) => ['-o', option]), ...args);
  // One source that is out of reach fails the update, and need not be the one that matters.
  apt('update');
  for (const name of packages)
    apt('install', '--download-only', '--no-install-recommends', '--reinstall', name);
  for (const file of readdirSync(archives).filter((name) => name.endsWith('.deb')))
    succeeds('dpkg-deb', '--extract', join(archives, file), UNPACKED);
  rmSync(state, { recursive: true });
}

function putOnPath(name: string, file: string): void {
  if (!existsSync(resolve(UNPACKED, file))) return;
  rmSync(join(BIN, name), { force: true });
  symlinkSync(resolve(UNPACKED, file), join(BIN, name));
}

/** Debian's own launcher, like its settings for fonts, names the places of a system-wide install. */
function writeChromiumLauncher(): void {
  if (!existsSync(join(UNPACKED, 'usr/lib/chromium/chromium'))) return;
  const families = { 'sans-serif': 'Sans', 'system-ui': 'Sans', monospace: 'Sans Mono' };
  const aliases = Object.entries(families).map(
    ([generic, font]) =>
      `<alias><family>${generic}</family><prefer><family>DejaVu ${font}</family></prefer></alias>`,
  );
  const folders = '<dir prefix="relative">usr/share/fonts</dir><cachedir prefix="xdg">fontconfig</cachedir>';
  writeFileSync(join(UNPACKED, 'fonts.conf'), `<fontconfig>${folders}${aliases.join('')}</fontconfig>`);
  const launcher = `#!/bin/sh
root=$(dirname "$(readlink -f "$0")")
for folder in "$root"/lib/*-linux-* "$root"/usr/lib/*-linux-* "$root"/usr/lib/*-linux-*/pulseaudio; do
  LD_LIBRARY_PATH=$folder\${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
done
export LD_LIBRARY_PATH FONTCONFIG_FILE="$root/fonts.conf"
exec "$root/usr/lib/chromium/chromium" "$@"
`;
  writeFileSync(join(UNPACKED, 'chromium'), launcher, { mode: 0o755 });
}

/** Gives the program's path. */
function fromCondaForge(name: string, version = ''): string {
  const prefix = join(CACHE, name);
  const program = join(prefix, 'bin', name);
  if (existsSync(program)) return program;
  say(`Fetching ${name} from conda-forge.`);
  const channel = ['-c', 'conda-forge', '--override-channels'];
  if (!succeeds('micromamba', 'create', '-q', '-y', '-p', prefix, ...channel, name + version))
    say(`Warning: ${name} could not be fetched. Install micromamba to run the tests that need it.`);
  return program;
}

/** The package unpacks to 400 MB, of which the tests need one file. */
function getGitHubDescription(): void {
  say("Fetching the description of GitHub's API.");
  const archive = join(CACHE, 'octokit-openapi-24.0.0.tgz');
  const isThere =
    succeeds('npm', 'pack', '--silent', '--pack-destination', CACHE, '@octokit/openapi@24.0.0') &&
    succeeds(
      'tar',
      '-xzf',
      archive,
      '-C',
      CACHE,
      '--strip-components=2',
      'package/generated/api.github.com.json',
    );
  rmSync(archive, { force: true });
  if (!isThere) say("Warning: the description of GitHub's API could not be fetched.");
}

mkdirSync(CACHE, { recursive: true });
fromCondaForge('gitea', '=1.25.5');
if (!works('jq', ['--version'])) putOnPath('jq', fromCondaForge('jq'));
if (!existsSync(join(CACHE, 'api.github.com.json'))) getGitHubDescription();

if (!findChromium()) {
  say("Downloading Playwright's Chromium.");
  spawnSync(join(BIN, 'playwright-core'), ['install', '--no-shell', 'chromium']);
}

const programs = missingPrograms();
const browser = findChromium() ? [] : ['chromium', 'fonts-dejavu-core'];
if (programs.length + browser.length > 0) {
  if (works('apt-get', ['--version'])) {
    unpackFromApt([...programs.map(packageOf), ...browser]);
    for (const program of programs) putOnPath(program, `usr/bin/${program}`);
    writeChromiumLauncher();
    if (browser.length > 0) putOnPath('chromium', 'chromium');
  }
  for (const name of [...missingPrograms(), ...(findChromium() ? [] : ['Chromium'])])
    say(`Warning: ${name} could not be fetched. Install it to run the tests that need it.`);
}
