import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import type { CheckoutRef } from '../../contracts/index.js';
import { SecretMask } from '../observations/secret-mask.js';

const MAX_MATCHES = 20;
const MAX_PLAIN_FILES = 200_000;

interface Listing {
  paths: string[];
  folded: string[];
}

/** Completes paths. A folder is listed once for a run of keystrokes, and an old list answers while a new one is made. */
export class FileFinder {
  private readonly listings: LRUCache<string, Listing, CheckoutRef>;

  constructor(
    list: (checkout: CheckoutRef) => Promise<string[]>,
    private readonly mask: SecretMask,
  ) {
    this.listings = new LRUCache({
      max: 8,
      ttl: 3000,
      allowStale: true,
      ignoreFetchAbort: true,
      async fetchMethod(_key, _stale, { context }) {
        // So that of two matches the shorter comes first, with no sorting for each keystroke.
        const paths = (await list(context)).sort((one, other) => one.length - other.length);
        return { paths, folded: paths.map((path) => path.toLowerCase()) };
      },
    });
  }

  /** Those whose own name starts with the text come first. */
  async find(checkout: CheckoutRef, query: string): Promise<string[]> {
    const key = checkout.worktree ? checkout.conversation : `/${checkout.workspace}`;
    const { paths, folded } = await this.listings.forceFetch(key, { context: checkout });
    const sought = query.toLowerCase();
    const [best, others]: [string[], string[]] = [[], []];
    for (let index = 0; index < paths.length && best.length < MAX_MATCHES; index += 1) {
      const path = folded[index] as string;
      if (!path.includes(sought)) continue;
      const isBest = path.startsWith(sought) || path.startsWith(sought, path.lastIndexOf('/') + 1);
      if (isBest || others.length < MAX_MATCHES) (isBest ? best : others).push(paths[index] as string);
    }
    return [...best, ...others].slice(0, MAX_MATCHES).map((path) => this.mask.text(path));
  }
}

/** For a folder that has no git to say what is ignored. It follows no link. */
export async function plainFiles(root: string): Promise<string[]> {
  const [folders, files]: [string[], string[]] = [[''], []];
  for (const folder of folders) {
    if (files.length + folders.length > MAX_PLAIN_FILES) break;
    for (const entry of await readdir(join(root, folder), { withFileTypes: true }).catch(() => []))
      if (!/^(\.|node_modules$|Library$)/.test(entry.name))
        (entry.isDirectory() ? folders : files).push(join(folder, entry.name));
  }
  return files;
}
