import { execFile } from 'node:child_process';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { DecklogError } from '../../../contracts/index.js';
import { findInstalled, requireExecutable } from '../installed-files.js';

const VERSION_TIMEOUT_MS = 10_000;

const fitNodes = new Set<string>();

/** pi 1.x crashes at import on a Node before 22.19, on which Decklog itself runs well. */
export async function findPiNode({ DECKLOG_PI_NODE, PATH }: NodeJS.ProcessEnv): Promise<string> {
  if (isFit(process.version)) return process.execPath;
  const fetched = join(dirname(findInstalled('package.json') ?? '/'), '.tools/bin/node');
  const node = await requireExecutable(DECKLOG_PI_NODE || fetched, PATH).catch(() => null);
  if (node && (fitNodes.has(node) || isFit(await versionOf(node)))) {
    fitNodes.add(node);
    return node;
  }
  throw new DecklogError(
    'unavailable',
    DECKLOG_PI_NODE
      ? 'pi needs Node 22.19 or later, and DECKLOG_PI_NODE does not name one.'
      : `pi needs Node 22.19 or later, and Decklog runs on ${process.version}.`,
    'Run Decklog on a newer Node, or set DECKLOG_PI_NODE to the path of one.',
  );
}

function versionOf(node: string): Promise<string> {
  return promisify(execFile)(node, ['--version'], { env: {}, timeout: VERSION_TIMEOUT_MS }).then(
    ({ stdout }) => stdout,
    () => '',
  );
}

function isFit(version: string): boolean {
  const [major = 0, minor = 0] = version.slice(1).split('.').map(Number);
  return major > 22 || (major === 22 && minor >= 19);
}
