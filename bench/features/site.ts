import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { appendFileSync, cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { DecklogClient } from '../../libs/client/index.js';
import type { Harness } from '../../libs/contracts/index.js';
import { longConversation, TALKATIVE_SEAT } from '../../test/cockpit/talkative/long-conversation.js';
import { History } from '../../test/imports/histories.js';
import { inNewNamespace } from '../../test/support/eventstore.js';
import type { Gitea } from '../../test/support/gitea.js';
import { DUMMY_KEY } from '../../test/support/harnesses.js';
import { say, ScriptedModel, shell } from '../../test/support/scripted-model.js';
import { ServerProcess } from '../../test/support/server-process.js';
import { MAIN, type Environment } from '../../test/terminal/command-line.js';
import { Repository } from '../../test/worktrees/repository.js';
import { nodeFlagsOf, type Setting } from '../support/setting.js';
import { ON_CALL, startOutside } from './outside.js';

/** `items` is the number of tasks, of people, and of failed executions in the inbox. */
export const SMALL = { turns: 1, files: 10, changed: 1, items: 3, lines: 100, bytes: 10_000 };
export const LARGE = { turns: 100, files: 1000, changed: 300, items: 1000, lines: 100_000, bytes: 20e6 };
export type Size = typeof SMALL;

const MADE_AT_ONCE = 20;
/** Most tool output is short, and some is whole files. */
const OUTPUT_CHARACTERS = [200, 500, 1000, 2000, 2000, 4000, 8000, 24_000];
/** Source code, since that is what repositories hold and tools return. */
const SOURCES = ['libs', 'apps', 'test'].flatMap((folder) =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.ts'))
    .map((name) => join(folder, name)),
);
let corpus: string | undefined;
let cursor = 0;

export function sourceText(characters: number): string {
  corpus ??= SOURCES.map((path) => readFileSync(path, 'utf8')).join('');
  cursor = (cursor + characters) % (corpus.length - characters);
  return corpus.slice(cursor, cursor + characters).toWellFormed();
}

/** Gives the number of entries. */
export function writeHistory(harness: Harness, file: string, wantedBytes: number): number {
  const history = new History(harness);
  let entries = 0;
  for (let bytes = 0; bytes < wantedBytes; entries += 2 + 2 * OUTPUT_CHARACTERS.length) {
    history.prompt(sourceText(300));
    for (const characters of OUTPUT_CHARACTERS) {
      const call = `toolu_${randomUUID()}`;
      history.reply(sourceText(200), history.call(call, sourceText(150)));
      history.result(call, sourceText(characters));
    }
    const turn = Buffer.from(history.reply(sourceText(1000)).text);
    appendFileSync(file, turn);
    history.rows.length = 0;
    bytes += turn.length;
  }
  return entries;
}

export function logLine(number: number): string {
  return `[${number}] compiled src/module-${number}.ts${' and a long path'.repeat(number % 10)}`;
}

export async function longLog(client: DecklogClient, lines: number): Promise<string> {
  const reporter = client.report({ capability: 'bench', title: 'A long log', patienceMs: 300_000 });
  for (let number = 1; number <= lines; number += 1) reporter.log(logLine(number), 'stdout');
  return (await reporter.complete()).id;
}

export async function exportOf(client: DecklogClient, stream: string): Promise<string> {
  return (await client.requestRaw('GET audit/export/:stream', { params: { stream } })).text();
}

export type Site = Awaited<ReturnType<typeof startSite>>;

/** A server that has been in use, with the real Claude Code and a model that answers at once. */
export async function startSite(setting: Setting, size: Size, gitea?: Gitea) {
  const [model, outside] = [await ScriptedModel.start(), await startOutside(gitea)];
  const newStore = (): string | undefined => setting.eventStoreUrl && inNewNamespace(setting.eventStoreUrl);
  const server = await ServerProcess.start({
    env: { ANTHROPIC_API_KEY: DUMMY_KEY, ANTHROPIC_BASE_URL: model.url, ...outside.env },
    config: JSON.stringify({ seats: { ...TALKATIVE_SEAT, 'claude-code': {} }, ...outside.config }),
    flags: ['--allow-erasure'],
    eventStoreUrl: newStore(),
    nodeFlags: nodeFlagsOf(setting),
  });
  const client = new DecklogClient({ url: server.url, token: server.adminToken });
  const fresh = (): string => join(server.home, randomUUID());
  const env = {
    ...{
      PATH: process.env.PATH,
      HOME: server.home,
      DECKLOG_URL: server.url,
      DECKLOG_TOKEN: server.adminToken,
    },
    ...{ DECKLOG_DATA: server.data, DECKLOG_EVENTSTORE_URL: server.eventStoreUrl },
  };
  /** Gives what it printed. */
  const node = async (args: string[], more?: Environment, stdin = ''): Promise<string> => {
    const running = promisify(execFile)(process.execPath, args, {
      env: { ...env, ...more },
      maxBuffer: Infinity,
    });
    running.child.stdin?.end(stdin);
    return (await running).stdout;
  };
  let backup: Promise<string> | undefined;
  const backedUp = (folder = fresh()) => (backup ??= node([MAIN, 'backup', folder]).then(() => folder));
  // Before there is a repository, a turn takes no snapshots.
  const long = await longConversation(client, size.turns);
  const sources = SOURCES.slice(0, size.files).map((path, n) => [`src/${n}.ts`, readFileSync(path, 'utf8')]);
  const repository = new Repository(server.workspace, Object.fromEntries(sources));
  if (outside.forge) repository.git('push', '-q', outside.forge.cloneUrl, 'main');
  const twin = fresh();
  cpSync(server.workspace, twin, { recursive: true });

  /** A command that edits every tenth line of some files, each time anew. */
  const edit = (): string =>
    `ls src | head -${size.changed} | sed s,^,src/, | xargs sed -i '1~10s,$, // ${randomUUID().slice(0, 8)},'`;
  const newAgent = async (isolation: 'worktree' | 'shared' = 'worktree'): Promise<string> =>
    (await client.createConversation({ seat: 'claude-code', workspace: 'main', isolation })).conversation;
  const agentWithChange = async (): Promise<string> => {
    const id = await newAgent();
    await client.sendPrompt(id, { text: model.prompt(shell(edit()), say('Edited.')) }, { wait: 120 });
    return id;
  };
  /** No worker takes this kind, so it stays queued. */
  const idleTask = async (): Promise<string> =>
    (await client.submitTask({ title: 'Waiting', prompt: sourceText(500), kind: 'api' })).id;
  const newPerson = async (): Promise<string> =>
    (await client.createActor({ id: `person-${randomUUID().slice(0, 8)}`, role: 'member' })).id;
  const failure = async (): Promise<string> =>
    (await client.report({ capability: 'bench', title: 'A broken build' }).fail(new Error('It broke.'))).id;

  const { token } = await client.createActor({ id: ON_CALL, role: 'member' });
  const onCall = new DecklogClient({ url: server.url, token });
  for (const make of [idleTask, newPerson, failure])
    for (let left = size.items; left > 0; left -= MADE_AT_ONCE)
      await Promise.all(Array.from({ length: Math.min(left, MADE_AT_ONCE) }, make));
  const [file, exportFile] = [fresh(), fresh()];
  writeFileSync(exportFile, await exportOf(client, long.id));
  writeFileSync(file, Buffer.alloc(size.bytes, sourceText(100_000)));
  return {
    ...{ size, server, model, client, repository, twin, long, file, exportFile, outside, onCall, env },
    ...{ fresh, edit, newAgent, agentWithChange, idleTask, newPerson, failure, newStore, node, backedUp },
    eventStoreUrl: setting.eventStoreUrl,
    log: await longLog(client, size.lines),
    changed: await agentWithChange(),
    async [Symbol.asyncDispose]() {
      client.close();
      await server.dispose();
      await Promise.all([model.stop(), outside.stop()]);
    },
  };
}
