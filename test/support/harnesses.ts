import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import type { Harness } from '../../libs/contracts/index.js';
import { usualOrAll } from './matrix.js';

/** Long enough to be masked. Text that ends in a key's first letters is held back, so it starts with a rare one. */
export const DUMMY_KEY = 'Qdummy-key-for-the-scripted-model';

/** All that a server or host under test may see: no key, login or setting of the machine. */
export function scrubbedEnv(modelUrl: string, home: string): Record<string, string> {
  const { PATH = '', DECKLOG_PI_NODE } = process.env;
  return {
    PATH,
    HOME: home,
    ANTHROPIC_API_KEY: DUMMY_KEY,
    ANTHROPIC_BASE_URL: modelUrl,
    ...(DECKLOG_PI_NODE && { DECKLOG_PI_NODE }),
  };
}

/** Asks each Node itself, so that a fault in the host's own search fails the tests and does not skip them. */
export function canRunPi(): boolean {
  const fetched = fileURLToPath(new URL('../../.tools/bin/node', import.meta.url));
  const check =
    'const [a, b] = process.versions.node.split("."); process.exit(a * 1000 + +b < 22019 ? 1 : 0)';
  return [process.execPath, process.env.DECKLOG_PI_NODE ?? fetched].some(
    (node) => spawnSync(node, ['-e', check]).status === 0,
  );
}

const HARNESSES = ['pi', 'claude-code'] as const;

/** Each harness is also the id of its default seat. */
export function describeEachHarness(
  title: string,
  body: (harness: Harness) => void,
  harnesses: readonly Harness[] = HARNESSES,
): void {
  for (const harness of harnesses)
    (harness === 'pi' && !canRunPi() ? describe.skip : describe)(`${title} (${harness})`, () =>
      body(harness),
    );
}

export function describeOnHarness(usual: Harness, title: string, body: (harness: Harness) => void): void {
  describeEachHarness(title, body, usualOrAll(usual, HARNESSES));
}
