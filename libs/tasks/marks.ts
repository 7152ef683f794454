import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { applyPatch, parsePatch, reversePatch } from 'diff';
import { readShell } from '../agent-host/index.js';
import { Changes, FileChange } from '../contracts/index.js';
import { parsedObject } from '../contracts/json-values.js';
import type { TaskMark } from '../contracts/tasks/task-words.js';
import { PAYLOAD_CHECK, TaskChange } from '../contracts/tasks/task.js';

/** Gives a file of the task's folder as it is now, or nothing. A path with a slash first is from the repository's top. */
export type ReadFile = (path: string) => Promise<string>;

const MAX_SCRIPTS = 50;
const TEST =
  /(^|\/)(tests?|specs?|e2e|testdata|__(tests|snapshots|mocks)__)\/|(^|[/._-])(tests?|specs?)\.[^/]+$|(^|\/)test[_-][^/]+$|[a-z](Tests?|Spec)\.\w+$/;
/** These decide which tests run, so a new one counts too. */
const TEST_SETTINGS =
  /(^|\/)((jest|vitest|playwright|cypress|karma|ava)\.(conf|setup|workspace)|\.mocharc|\.rspec$|\.npmrc$|conftest\.py$|pytest\.ini$|tox\.ini$|noxfile\.py$|phpunit\.xml)/;
/** Files that count only if a check runs their tool. */
const TOOL_SETTINGS: [tool: RegExp, files: RegExp][] = [
  [/^(pytest|ruff|mypy|flake8)$/, /(^|\/)(pyproject\.toml|setup\.cfg|\.?ruff\.toml|mypy\.ini|\.flake8)$/],
  [/^tsc$/, /(^|\/)tsconfig[^/]*\.json$/],
  [/^eslint$/, /(^|\/)(eslint\.config\.|\.eslint(rc|ignore))/],
  [/^vitest$/, /(^|\/)vite\.config\./],
  [/^(make|just|rake)$/, /(^|\/)((GNU)?makefile|justfile|rakefile)$|\.mk$/i],
  [/^(mvnw?|gradlew?)$/, /(^|\/)(pom\.xml|build\.gradle(\.kts)?)$/],
  [/^cargo$/, /(^|\/)\.cargo\/config/],
];
const PACKAGE_SETTINGS = ['scripts', 'jest', 'mocha', 'ava'];

const SHELLS = /^(sh|bash|dash|zsh|source|\.)$/;
const INTERPRETERS = /^(node|tsx|ts-node|deno|bun|python[\d.]*|ruby|perl|php)$/;
/** What comes before the command itself. */
const LEAD = /^(env|exec|time|timeout|nice|npx|uv|poetry|bundle|run|-.*|\w+=.*|\d+[smh]?)$/;
const PROVES_NOTHING = /^(true|:|exit|echo|printf|sleep|cd|pwd|date|set|export)$/;
const NEVER_FAILS = /(\|\||;)\s*(true|:|exit 0|echo\b[^;&|]*)[\s;]*$/;

/** Sizes a change up, and marks what would make its passing checks worth less than they seem. */
export async function measureChange(
  { files, unlistedFiles }: Changes,
  checks: string[],
  read: ReadFile,
): Promise<TaskChange> {
  const reach = new Reach(read);
  let isChecked = false;
  for (const check of checks)
    if (check !== PAYLOAD_CHECK && (await reach.follow(check, '.'))) isChecked = true;
  let editsChecks = false;
  for (const file of files) editsChecks ||= reach.covers(file) || (await editsScripts(file, read));
  const holds: Record<TaskMark, boolean> = {
    'no-change': files.length === 0,
    'no-real-check': !isChecked,
    'edited-checks': editsChecks,
    // What is not listed may be anything.
    'edited-tests':
      unlistedFiles > 0 ||
      files.some(({ status, path, oldPath }) => status !== 'added' && TEST.test(oldPath ?? path)),
  };
  const lines = files.flatMap(({ patch }) => patch?.split(/^@@.*/m).slice(1).join('').split('\n') ?? []);
  return {
    files: files.length + unlistedFiles,
    addedLines: lines.filter((line) => line.startsWith('+')).length,
    removedLines: lines.filter((line) => line.startsWith('-')).length,
    marks: (Object.keys(holds) as TaskMark[]).filter((mark) => holds[mark]),
  };
}

/** All that checks run, as far as their words, package.json's scripts, makefiles and shell scripts tell. */
class Reach {
  private readonly words = new Set<string>();
  private readonly files = new Set<string>();
  private readonly followed = new Map<string, boolean>();

  constructor(private readonly read: ReadFile) {}

  covers({ path, oldPath }: FileChange): boolean {
    const settings = TOOL_SETTINGS.filter(([tool]) => [...this.words].some((word) => tool.test(word)));
    return [path, oldPath ?? path].some(
      (name) =>
        [TEST_SETTINGS, ...settings.map(([, files]) => files)].some((files) => files.test(name)) ||
        [...this.files].some((file) => `/${name}`.endsWith(`/${file.replace(/^(\.\.\/)+/, '')}`)),
    );
  }

  /** Tells whether the script could fail. */
  async follow(script: string, start: string): Promise<boolean> {
    const key = `${start} ${script}`;
    if (this.followed.has(key) || this.followed.size >= MAX_SCRIPTS) return this.followed.get(key) ?? true;
    this.followed.set(key, false);
    let [folder, canFail] = [start, false];
    for (const words of readShell(script).parts) {
      for (const word of words) this.words.add(posix.basename(word));
      const [name = '', ...args] = words.slice(
        Math.max(
          0,
          words.findIndex((word) => !LEAD.test(word)),
        ),
      );
      if (name === 'cd') folder = posix.join(folder, args[0] ?? '.');
      const inner = await this.scriptsRunBy(name, args, folder);
      for (const one of inner) if (await this.follow(one, folder)) canFail = true;
      const isIdle =
        PROVES_NOTHING.test(posix.basename(name)) && !(name === 'exit' && Number(args[0] ?? 0) !== 0);
      if (inner.length === 0 && !isIdle) canFail = true;
    }
    canFail &&= script.includes('\n') || /\bexit [^0]/.test(script) || !NEVER_FAILS.test(script);
    this.followed.set(key, canFail);
    return canFail;
  }

  private async scriptsRunBy(name: string, args: string[], folder: string): Promise<string[]> {
    const program = posix.basename(name);
    const [first = ''] = args.filter((arg) => !arg.startsWith('-'));
    const runs = (file: string): string => {
      this.files.add(posix.join(folder, file));
      return posix.join(folder, file);
    };
    for (const [, file] of args.join(' ').matchAll(/(?:^| )(?:-r|--require|--import|--config)[ =](\S+)/g))
      runs(file as string);
    if (INTERPRETERS.test(program))
      for (const file of args.filter((arg) => arg === first || /\.([cm]?[jt]s|py|rb)$/.test(arg))) runs(file);
    if (/^(npm|pnpm|yarn|bun)$/.test(program)) {
      const { scripts } = parsedObject(await this.read(posix.join(folder, 'package.json'))) ?? {};
      const wanted = args.flatMap((arg) => [arg, `pre${arg}`, `post${arg}`]);
      return Object.entries(scripts ?? {}).flatMap(([key, text]) =>
        wanted.includes(key) ? String(text) : [],
      );
    }
    if (program === 'make') {
      const recipes = (await this.read(posix.join(folder, 'Makefile'))).match(/(?<=^\t[@-]*)[^@-].*/gm);
      return recipes ? [recipes.join('\n').replace(/\$\(/g, '$(run ')] : [];
    }
    if (SHELLS.test(program) && args.some((arg) => /^-\w*c$/.test(arg))) return [first];
    const file = SHELLS.test(program) ? first : /^[^/].*\//.test(name) && name;
    const text = file && (await this.read(runs(file)));
    return text && (SHELLS.test(program) || /^#!.*sh\b/.test(text)) ? [text] : [];
  }
}

/** A new dependency is no edit of a check. What cannot be compared counts as one. */
async function editsScripts({ path, status, patch }: FileChange, read: ReadFile): Promise<boolean> {
  if (posix.basename(path) !== 'package.json') return false;
  if (patch === null || status === 'deleted') return true;
  const now = await read(`/${path}`);
  const [parsed] = parsePatch(patch);
  const earlier = status === 'added' ? '{}' : parsed && applyPatch(now, reversePatch(parsed));
  const [before, after] = [earlier || '', now].map(parsedObject);
  return !before || !after || PACKAGE_SETTINGS.some((key) => !isDeepStrictEqual(before[key], after[key]));
}
