import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { DecklogClient } from '../../libs/client/index.js';
import { until } from '../support/until.js';

/** One word in lower case, as the search index keeps words. That index drops what a word shares with the one before. */
export function newCanary(): string {
  return `canary${randomBytes(12).toString('hex')}`;
}

/** The files that hold the canary, as text or in base64 at any offset. */
export function filesWith(canary: string, ...folders: string[]): string[] {
  const core = canary.slice(-18);
  const forms = [core, ...[0, 1, 2].map((skip) => btoa(core.slice(skip)).slice(0, 20))];
  return folders.flatMap(filesIn).filter((file) => {
    const bytes = unlessGone(() => readFileSync(file));
    return forms.some((form) => bytes?.includes(form));
  });
}

function filesIn(folder: string): string[] {
  return (unlessGone(() => readdirSync(folder, { withFileTypes: true })) ?? []).flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.isDirectory() ? filesIn(path) : entry.isFile() ? [path] : [];
  });
}

/** A running program may have removed it since it was listed. */
function unlessGone<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch (error) {
    if (error.code === 'ENOENT') return undefined;
    throw error;
  }
}

export function erased({ audit }: DecklogClient, id: string) {
  return until(async () => {
    const erasure = await audit.getErasure(id);
    return erasure.state === 'erased' && erasure;
  });
}

/** An execution that has ended, with the text in its title, input and log. */
export async function reported(client: DecklogClient, text: string): Promise<string> {
  const reporter = client.report({ capability: 'deploy', title: text, input: { text } });
  reporter.log(`${text} `.repeat(50));
  await reporter.complete({ text });
  return reporter.id;
}

export async function verified(client: DecklogClient, checkpoints = []) {
  const { id } = await client.startExecution('audit.verify', { checkpoints });
  await client.followExecution(id).forEach(() => undefined);
  const { state, output, error, diagnostics } = await client.getExecution(id);
  return state === 'succeeded' ? output : { error: error.code, diagnostics };
}
