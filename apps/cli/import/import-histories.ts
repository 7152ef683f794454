import { existsSync } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { ADAPTERS } from '../../../libs/agent-host/harnesses/adapters.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { plainLine } from '../../../libs/contracts/executions/text.js';
import { connect } from '../connection.js';
import { EXIT } from '../terminal/exit-codes.js';
import { paceHeapGrowth } from '../terminal/long-running.js';
import { counted, jsonLine, neutralise, remark, shortId, type OutputFlags } from '../terminal/output.js';
import { FileImporter, type FileOutcome, type FoundFile } from './file-importer.js';

const FORMATS = Object.values(ADAPTERS).map(({ history }) => history);
const EXTENSION = /\.jsonl$/i;

const TERMINAL_INTERVAL_MS = 100;
const LOG_INTERVAL_MS = 5000;
const ERASE_LINE = '\r\x1b[K';

export async function importHistories(named: string[], { json }: OutputFlags): Promise<void> {
  paceHeapGrowth();
  const paths = named.length > 0 ? named : usualFolders();
  const files = await findHistories(paths);
  const importer = new FileImporter((await connect()).imports);
  const showProgress = progressLine();
  const outcomes: FileOutcome[] = [];

  for (const [index, found] of files.entries()) {
    const outcome = await importer
      .import(found, (readBytes, size) =>
        showProgress(`[${index + 1}/${files.length}]`, found.file, readBytes, size),
      )
      .finally(() => process.stderr.isTTY && process.stderr.write(ERASE_LINE));
    outcomes.push(outcome);
    if (!json) report(outcome);
  }
  if (outcomes.some(({ hasFailed }) => hasFailed)) process.exitCode = EXIT.failed;
  const shown = outcomes.map(({ added, hasFailed, ...rest }) => rest);
  if (json) console.log(jsonLine(shown));
  else remark(files.length > 0 ? summary(outcomes) : `There is no .jsonl file in ${paths.join(' or ')}.`);
}

function report({ file, conversation, entries, added, warnings }: FileOutcome): void {
  if (conversation !== null) {
    const news = added === entries ? '' : ` (${added} new)`;
    console.log(
      neutralise(`${shortId(conversation)}  ${counted(entries, 'entry', 'entries')}${news}  ${file}`),
    );
  }
  for (const { line, message } of warnings) remark(`${file}${line === null ? '' : `:${line}`}: ${message}`);
}

function summary(outcomes: FileOutcome[]): string {
  const imported = outcomes.filter(({ conversation }) => conversation !== null).length;
  const added = outcomes.reduce((sum, outcome) => sum + outcome.added, 0);
  return `Imported ${imported} of ${counted(outcomes.length, 'file')}, with ${counted(added, 'new entry', 'new entries')}.`;
}

/** Those of the harnesses' own folders that exist. */
function usualFolders(): string[] {
  const folders = FORMATS.map((format) => format.usualFolder(process.env));
  const existing = folders.filter((path) => existsSync(path));
  if (existing.length > 0) return existing;
  throw new DecklogError(
    'not_found',
    `Neither ${folders.join(' nor ')} exists.`,
    'Name the files or folders to import.',
  );
}

/** Each file once, and a session before its subagents. */
async function findHistories(paths: string[]): Promise<FoundFile[]> {
  const found = new Map<string, FoundFile>();
  for (const path of paths) {
    const stats = await stat(path).catch(() => null);
    if (!stats)
      throw new DecklogError('not_found', `There is no file or folder "${path}" that you can read.`);
    const stem = path.replace(EXTENSION, '');
    const folders = stats.isDirectory()
      ? [path]
      : FORMATS.flatMap((format) => format.childrenFolder?.(stem) ?? []);
    const below = await Promise.all(folders.filter((folder) => existsSync(folder)).map(filesUnder));
    const files = [...(stats.isDirectory() ? [] : [path]), ...below.flat()];
    for (const file of files) {
      const key = await realpath(file).catch(() => resolve(file));
      if (!found.has(key)) found.set(key, { file, isNamed: file === path });
    }
  }
  return [...found.values()];
}

/** Links to folders are not followed, since they can loop. A folder that cannot be listed is reported as a file is. */
async function filesUnder(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => null);
  if (!entries) return [folder];
  const pathsOf = (wanted: typeof entries): string[] => wanted.map(({ name }) => join(folder, name)).sort();
  const files = pathsOf(entries.filter((entry) => !entry.isDirectory() && EXTENSION.test(entry.name)));
  const below = await Promise.all(pathsOf(entries.filter((entry) => entry.isDirectory())).map(filesUnder));
  return [...files, ...below.flat()];
}

/** One line on a terminal that rewrites itself. Anywhere else, a line every few seconds. */
function progressLine(): (place: string, file: string, readBytes: number, size: number) => void {
  let shownAt = performance.now();
  return (place, file, readBytes, size) => {
    const { isTTY, columns } = process.stderr;
    if (performance.now() - shownAt < (isTTY ? TERMINAL_INTERVAL_MS : LOG_INTERVAL_MS)) return;
    shownAt = performance.now();
    const share = `${Math.min(100, Math.floor((100 * readBytes) / size))}% of ${(size / 1e6).toFixed(1)} MB`;
    const text = neutralise(plainLine(`${place} ${share}, ${basename(file)}`));
    process.stderr.write(isTTY ? ERASE_LINE + text.slice(0, (columns || 80) - 1) : `${text}\n`);
  };
}
