import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { DecklogError, ID_PATTERN } from '../../contracts/index.js';
import { isObject } from '../../contracts/json-values.js';
import { isValid } from '../../contracts/validation.js';
import { HARNESSES } from '../harnesses/adapters.js';
import { isInside, isPersonalSetting, physicalPath, resolvePath } from '../paths.js';
import { ConfigFile, NAME_RULE } from './config-file.js';
import { FileSection, GitUrl } from './config-sections.js';
import type { HostConfig, WorkspaceConfig } from './host-config.js';
import { readSeat, requireSkillsApart } from './read-seat.js';
import { readWorkspace } from './read-workspace.js';

export interface HostConfigSources {
  file?: string;
  dataDir: string;
  /** `NAME=DIR` or `NAME=URL` flags. Each adds a workspace, or moves the file's workspace of that name. */
  workspaces: string[];
  cwd: string;
}

export async function loadHostConfig(sources: HostConfigSources): Promise<HostConfig> {
  const dataDir = resolve(sources.cwd, sources.dataDir);
  const file = await findFile(sources, dataDir);
  const top = file.section(FileSection, '', file.content);

  const seats = file.named('seats', top.seats);
  if (seats.length === 0) seats.push(...HARNESSES.map((harness): [string, unknown] => [harness, {}]));

  const worktrees = await worktreesFolder(file, top.worktrees, dataDir);
  const workspaces = withFlags(file.named('workspaces', top.workspaces), sources).map(([id, value]) =>
    readWorkspace(file, id, value, worktrees),
  );
  if (workspaces.length === 0) workspaces.push({ id: 'main', path: resolve(sources.cwd), users: null });
  for (const workspace of workspaces) await requireDataOutside(file, workspace, dataDir);

  const configured = seats.map(([id, value]) => readSeat(file, id, value));
  await requireSkillsApart(file, { seats: configured, workspaces }, dataDir);

  return {
    seats: configured,
    workspaces,
    worktrees,
    ...(top.containment && { containment: top.containment }),
    ...(top.runAs && { runAs: top.runAs }),
    ...(top.sandbox === 'off' && { sandbox: top.sandbox }),
    file: file.path,
  };
}

/** The current folder is never searched: it is usually a workspace, which an agent can write. */
export async function findFile(
  { file, cwd }: Pick<HostConfigSources, 'file' | 'cwd'>,
  dataDir: string,
): Promise<ConfigFile> {
  if (file !== undefined) return ConfigFile.read(resolvePath(cwd, file));
  const usual = join(dataDir, 'decklog.yaml');
  return existsSync(usual) ? ConfigFile.read(usual) : new ConfigFile(usual, {});
}

/** Beside the data folder and not in it, since that is hidden from agents. */
async function worktreesFolder(file: ConfigFile, given: string | null, dataDir: string): Promise<string> {
  const folder = await physicalPath(given ? resolvePath(dirname(file.path), given) : `${dataDir}-worktrees`);
  if (!isInside(await physicalPath(dataDir), folder)) return folder;
  const remedy = 'Name a folder outside it.';
  throw file.fault('worktrees', 'is inside the data folder, which agents cannot see', remedy);
}

/** A flag gives a workspace its path or its URL, and leaves the file's other settings of it. */
function withFlags(
  fromFile: [string, unknown][],
  { workspaces, cwd }: HostConfigSources,
): [string, unknown][] {
  const byName = new Map(fromFile);
  const flagged = new Set<string>();
  for (const flag of workspaces) {
    if (/https?:\/\/.*@/.test(flag)) {
      const remedy = "Give that URL in decklog.yaml, or use a forge's token.";
      throw new DecklogError(
        'invalid_input',
        '--workspace has a login, which every account could read',
        remedy,
      );
    }
    const [, id, place] = /^([^=]+)=(.+)$/s.exec(flag) ?? [];
    if (!id || !place) throw badFlag(flag, 'is not NAME=DIR', 'Write it as in --workspace app=./app.');
    if (!ID_PATTERN.test(id)) throw badFlag(flag, 'has an unusable name', NAME_RULE);
    if (flagged.has(id)) throw badFlag(flag, 'repeats a name', 'Give each workspace its own name.');
    flagged.add(id);
    const given = byName.get(id);
    const { path, url, ...rest } = isObject(given) ? given : {};
    byName.set(id, {
      ...rest,
      ...(isValid(GitUrl, place) ? { url: place } : { path: resolvePath(cwd, place) }),
    });
  }
  return [...byName];
}

function badFlag(flag: string, problem: string, remedy: string): DecklogError {
  return new DecklogError('invalid_input', `The workspace ${JSON.stringify(flag)} ${problem}`, remedy);
}

/** Starting from the home folder is allowed, since no policy but `auto` passes its settings unasked. */
async function requireDataOutside(
  file: ConfigFile,
  { id, path }: WorkspaceConfig,
  dataDir: string,
): Promise<void> {
  const [workspace, data] = await Promise.all([physicalPath(path), physicalPath(dataDir)]);
  if (!isInside(workspace, data) || (await isPersonalSetting(workspace, data))) return;
  throw new DecklogError(
    'invalid_input',
    `The data folder ${dataDir} is inside the workspace "${id}" (${path}), where an agent could reach its tokens${file.lineOf(`workspaces.${id}`)}`,
    'Keep the data elsewhere with --data DIR, or name a narrower workspace with --workspace NAME=DIR.',
  );
}
