import assert from 'node:assert/strict';
import { cpSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { DecklogClient } from '../../libs/client/index.js';
import type { Harness } from '../../libs/contracts/index.js';
import { canRunPi, DUMMY_KEY } from '../../test/support/harnesses.js';
import { readFile, saySlowly, ScriptedModel, shell, writeFile } from '../../test/support/scripted-model.js';
import { ServerProcess } from '../../test/support/server-process.js';
import { until } from '../../test/support/until.js';
import type { Comparison } from '../support/figures.js';
import { untilIdle } from '../support/processes.js';
import { selectNumber, storedBytes, type Setting } from '../support/setting.js';
import { WORDS } from '../support/speech.js';

const TURNS = 4;
const FILES_PER_TURN = 6;
const WORDS_BEFORE_A_CALL = 15;
const WORDS_PER_ANSWER = 150;
const SOURCES = 'libs/conversations';
const STORES = { log: 'log.db', 'read models': 'read-models.db', index: 'search.db' };

/** What the stores hold before any key, page or streamed word is counted. */
const CONTENTS = {
  'the log, payloads': [
    STORES.log,
    "SELECT total(octet_length(data)) FROM events WHERE stream GLOB 'conversation-*'",
  ],
  'the log, who, when and the hash chain': [
    STORES.log,
    "SELECT total(octet_length(id || metadata)) FROM events WHERE stream GLOB 'conversation-*'",
  ],
  'the read models, entries': [
    STORES['read models'],
    'SELECT total(octet_length(json)) FROM conversation_events WHERE links NOT NULL',
  ],
  'the index, terms and their beginnings': [STORES.index, 'SELECT total(length(block)) FROM terms_data'],
} as const;

function filesIn(folder: string, ending: string): string[] {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((path) => path.endsWith(ending));
}

/** Each turn reads and searches real source files, writes one, and says what it does at 25 words a second. */
async function converse(seat: Harness, model: ScriptedModel, turns: number): Promise<Comparison[]> {
  const env = { ANTHROPIC_API_KEY: DUMMY_KEY, ANTHROPIC_BASE_URL: model.url };
  const server = await ServerProcess.start({ env });
  const client = new DecklogClient({ url: server.url, token: server.adminToken });
  try {
    cpSync(SOURCES, server.workspace, { recursive: true });
    const files = filesIn(server.workspace, '.ts');
    let said = 0;
    const prose = (words: number) =>
      Array.from({ length: words }, () => WORDS[said++ % WORDS.length]).join('');
    // The first search makes the index, whose empty tables are no part of the conversation.
    await client.search('anything');
    await untilIdle(server.pid);
    const empty = Object.values(STORES).map((file) => storedBytes(server, file));

    const { conversation } = await client.createConversation({ seat, workspace: 'main' });
    const session = await client.attach(conversation);
    await session.takeOver();
    await client.request('PUT conversations/:id/policy', {
      params: { id: conversation },
      body: { mode: 'sandboxed' },
    });
    for (let turn = 0; turn < turns; turn += 1) {
      const calls = files
        .splice(0, FILES_PER_TURN)
        .flatMap((file) => [readFile(join(server.workspace, file)), shell(`grep -n export ${file}`)]);
      calls.push(writeFile(join(server.workspace, `notes-${turn}.md`), prose(WORDS_PER_ANSWER)));
      const steps = calls.flatMap((call) => [saySlowly(prose(WORDS_BEFORE_A_CALL)), call]);
      const marker = model.prompt(...steps, saySlowly(prose(WORDS_PER_ANSWER)));
      await session.send(`${prose(WORDS_BEFORE_A_CALL)}${marker}`);
      for (let round = 0; round <= calls.length; round += 1)
        await until(() => model.requestsFor(marker).length > round);
      await until(() => session.state.conversationStatus?.state === 'idle');
    }
    await untilIdle(server.pid);

    const histories = filesIn(server.data, '.jsonl').filter((path) => path.includes('/history/'));
    assert.equal(histories.length, 1, histories.join());
    const against = { name: 'its history', figure: statSync(join(server.data, histories[0]!)).size / 1000 };
    const parts = Object.entries(STORES).map(([name, file], index) => ({
      work: `… the ${name}`,
      unit: 'KB',
      decklog: (storedBytes(server, file) - empty[index]!) / 1000,
      against,
    }));
    const contents = Object.entries(CONTENTS).map(([name, [file, select]]) => ({
      work: `… of ${name}`,
      unit: 'KB',
      decklog: selectNumber(server, file, select) / 1000,
      against,
    }));
    const work = `Stored for ${turns} turns of ${seat}, with ${turns * (2 * FILES_PER_TURN + 1)} tool calls`;
    const decklog = parts.reduce((sum, part) => sum + part.decklog, 0);
    return [{ work, unit: 'KB', decklog, against, bound: { atMost: 5 } }, ...parts, ...contents];
  } finally {
    client.close();
    await server.dispose();
  }
}

export async function* storage({ scale, eventStoreUrl }: Setting): AsyncGenerator<Comparison> {
  if (eventStoreUrl) return;
  const model = await ScriptedModel.start();
  const seats: Harness[] = canRunPi() ? ['claude-code', 'pi'] : ['claude-code'];
  try {
    const talks = seats.map((seat) => converse(seat, model, Math.ceil(TURNS * scale)));
    // One that fails must not leave the other's agent running.
    await Promise.allSettled(talks);
    for (const talk of talks) yield* await talk;
  } finally {
    await model.stop();
  }
}
