// Imports a folder of real history files into a built server, and compares what its pages hold with the table of
// tool calls and results in the folder's SOURCES.md.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { DecklogClient } from '../../libs/client/index.js';
import { Entry, textOf } from '../../libs/contracts/index.js';
import { requireValid } from '../../libs/contracts/validation.js';
import { ServerProcess } from '../support/server-process.js';
import { decklog } from '../terminal/command-line.js';
import { entriesOf, type Imported } from './read-back.js';

const folder = process.argv[2];
assert.ok(folder, 'Usage: check-samples.ts FOLDER');

/** A row names a file, perhaps shortened with an ellipsis. A second pair of counts is that of its subagent. */
function expectations(): { name: RegExp; counts: string }[] {
  const rows = readFileSync(join(folder!, 'SOURCES.md'), 'utf8').matchAll(
    /^\| `(.+?)\.jsonl`[^|]*\|([^|]+)\|/gm,
  );
  return [...rows].flatMap(([, name, cell]) => {
    const stem = name!.replaceAll('.', '\\.').replace('…', '[^/]*');
    return cell!.match(/\d+ \/ \d+/g)!.map((counts, index) => ({
      name: new RegExp(`^${stem}${index === 0 ? '' : '/subagents/[^/]+'}\\.jsonl$`),
      counts,
    }));
  });
}

async function countsIn(client: DecklogClient, { conversation, entries }: Imported): Promise<string> {
  const all = new Map();
  for (const { id } of (await client.imports.outline(conversation)).branches)
    for (const entry of await entriesOf(client, conversation, id))
      all.set(entry.id, requireValid(Entry, entry, 'entry'));
  assert.equal(all.size, entries);
  for (const { role, content } of all.values())
    if (role === 'user' || role === 'notice')
      assert.doesNotMatch(content.map(textOf).join(''), /^\s*<(command|local-command|bash|task)-/);
  const blocks = [...all.values()].flatMap(({ content }) => content).filter(({ fragment }) => fragment === 0);
  const count = (wanted: string): number => blocks.filter(({ type }) => type === wanted).length;
  return `${count('tool-call')} / ${count('tool-result')}`;
}

const server = await ServerProcess.start();
try {
  const client = new DecklogClient({ url: server.url, token: server.adminToken });
  const env = { HOME: server.home, DECKLOG_URL: server.url, DECKLOG_TOKEN: server.adminToken };
  const { code, stdout, stderr } = await decklog(env, ['import', '--json', folder]);
  assert.equal(code, 0, stdout + stderr);
  const imported: Imported[] = JSON.parse(stdout);
  const expected = expectations();
  assert.ok(expected.length > 0, 'SOURCES.md lists no files.');
  assert.equal(imported.length, expected.length);

  for (const { name, counts } of expected) {
    const result = imported.find(({ file }) => name.test(relative(folder, file)));
    assert.ok(result, `No imported file matches ${name}.`);
    assert.equal(await countsIn(client, result), counts, result.file);
    console.log(`${counts.padEnd(10)} ${relative(folder, result.file)}, ${result.warnings.length} warnings`);
  }
  assert.equal(
    (await decklog(env, ['import', '--json', folder])).stdout,
    stdout,
    'A second import changed something.',
  );
} finally {
  await server.dispose();
}
