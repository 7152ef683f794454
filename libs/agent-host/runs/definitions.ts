import { constants } from 'node:fs';
import { cp, mkdir, open, readdir, realpath, rm, symlink, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { parse } from 'yaml';
import type { SeatConfig } from '../config/host-config.js';
import { SEAT_FOLDER, type Definition, type DefinitionFormat } from '../harnesses/adapter.js';
import { isInside, isPersonalSetting } from '../paths.js';

const MAX_FILE_BYTES = 256 * 1024;
/** Links can make a folder endless. */
const MAX_ENTRIES = 5000;
const SKILL_FILE = 'SKILL.md';
const FRONT_MATTER = /^---[ \t]*\n([^]*?)^---[ \t]*$\n?/my;

export async function copySeatDefinitions(
  { commands = [], subagents = [], skills }: SeatConfig,
  definitions: string,
): Promise<void> {
  const own = (kind: string): string => join(definitions, SEAT_FOLDER, kind);
  for (const kind of ['commands', 'agents', 'skills']) await mkdir(own(kind), { recursive: true });
  for (const folder of commands) await cp(folder, own('commands'), { recursive: true, dereference: true });
  for (const folder of subagents) await cp(folder, own('agents'), { recursive: true, dereference: true });
  for (const folder of skills) await symlink(folder, join(own('skills'), basename(folder)));
}

/** The Markdown files of a workspace's commands, skills and subagents, by their paths within it. */
export async function readDefinitions(workspace: string, folders: string[]): Promise<Map<string, string>> {
  const root = await realpath(workspace);
  const found = new Map<string, string>();
  const ahead = [...folders];
  for (const path of ahead) {
    if (path.endsWith('.md')) {
      const text = await readInside(root, path).catch(() => null);
      if (text !== null) found.set(path, text);
      continue;
    }
    const names = await realpath(join(root, path))
      .then((folder) => (isInside(root, folder) ? readdir(folder) : []))
      .catch((): string[] => []);
    // A skill's other files are no definitions, and a dotted folder could make a plugin of it.
    const wanted = names.includes(SKILL_FILE) ? [SKILL_FILE] : names.filter((name) => !name.startsWith('.'));
    ahead.push(...wanted.slice(0, MAX_ENTRIES - ahead.length).map((name) => join(path, name)));
  }
  return found;
}

/** The host reads this outside the sandbox, so it goes by the file that it has opened, and not by a name that can change. */
async function readInside(root: string, path: string): Promise<string | null> {
  const named = await realpath(join(root, path));
  if (!isInside(root, named)) return null;
  const file = await open(named, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
  try {
    const [opened, stats] = await Promise.all([
      realpath(process.platform === 'linux' ? `/proc/self/fd/${file.fd}` : named),
      file.stat(),
    ]);
    if (opened !== named || !named.endsWith('.md') || (await isPersonalSetting(root, named))) return null;
    if (!stats.isFile() || stats.size > MAX_FILE_BYTES) return null;
    const { buffer, bytesRead } = await file.read(Buffer.alloc(stats.size));
    return buffer.toString('utf8', 0, bytesRead);
  } finally {
    await file.close();
  }
}

/** Among files by their paths within `root`. A command is known by the name of its file or folder, or by the one that it gives. */
export function definitionOf(
  command: string,
  root: string,
  files: Map<string, string>,
  format: DefinitionFormat,
): Definition | undefined {
  const name = command.split(':').at(-1);
  for (const [path, whole] of files) {
    const isSkill = basename(path) === SKILL_FILE;
    if (!isSkill && path.includes('/agents/')) continue;
    const definition = asText(join(root, path), whole, format);
    const isNamed = definition.header.includes(`\nname: ${JSON.stringify(name)}\n`);
    if (isNamed || name === basename(isSkill ? dirname(path) : path, '.md')) return definition;
  }
  return undefined;
}

interface Copying {
  workspace: string;
  target: string;
  format: DefinitionFormat;
  inSandbox: boolean;
}

/** Replaces the earlier copies. */
export async function writeAsText(files: Map<string, string>, copying: Copying): Promise<void> {
  const { workspace, target, format, inSandbox } = copying;
  for (const folder of format.folders) await rm(join(target, folder), { recursive: true, force: true });
  for (const [path, whole] of files) {
    const { header, body } = asText(join(workspace, path), whole, format);
    await mkdir(dirname(join(target, path)), { recursive: true });
    await writeFile(join(target, path), header + (inSandbox ? body : withoutMentions(body)));
  }
}

function asText(file: string, whole: string, { harmlessKeys }: DefinitionFormat): Definition {
  const { header, body } = withoutPowers(whole, harmlessKeys);
  if (basename(file) !== SKILL_FILE) return { header, body };
  const folder = dirname(file);
  const text = body.replace(/\$\{\w+_SKILL_DIR\}/g, () => folder);
  return { header, body: `${text}\n\nThis skill's other files are in ${folder}.\n` };
}

/**
 * The front matter is written anew, so that no harness can find in it what this parser does not. Each key is read
 * by itself, since harnesses forgive such YAML as `argument-hint: [a] [b]`.
 */
export function withoutPowers(whole: string, harmlessKeys: string[]): Definition {
  const text = whole.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n');
  const [matter = '', fields = ''] = new RegExp(FRONT_MATTER).exec(text) ?? [];
  const lines = fields.split(/\n(?=[\w"'])/).flatMap((entry) => {
    const [, key = '', raw = ''] = /^([\w-]+):([^]*)$/.exec(entry) ?? [];
    if (!harmlessKeys.includes(key)) return [];
    try {
      return `${key}: ${JSON.stringify((parse(entry, { logLevel: 'error' }) as Record<string, unknown>)[key] ?? '')}\n`;
    } catch {
      return `${key}: ${JSON.stringify(raw.trim())}\n`;
    }
  });
  return { header: `---\n${lines.join('') || '# Only text\n'}---\n`, body: text.slice(matter.length) };
}

/** With no sandbox, a harness would read any file of the machine that `@path` names, and ask nobody. */
export function withoutMentions(text: string): string {
  return text.replace(/(?<![\w\\])@/g, '\\@');
}
