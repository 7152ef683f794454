import { spawnSync } from 'node:child_process';
import { pipeline } from 'node:stream/promises';
import { Option, type Command } from 'commander';
import { allItems, eachItem } from '../../../libs/client/http/paging.js';
import type { AuditEntry, AuditFilter, Replay } from '../../../libs/client/index.js';
import { AUDIT_ACTIONS } from '../../../libs/contracts/audit-actions.js';
import type { AuditPage } from '../../../libs/contracts/audit.js';
import { destinationIn } from '../../../libs/contracts/intents.js';
import { connect } from '../connection.js';
import { choice, jsonCommand, wholeNumber } from '../terminal/flags.js';
import {
  fields,
  jsonLine,
  LIMIT_FLAG,
  neutralise,
  print,
  remark,
  table,
  type OutputFlags,
} from '../terminal/output.js';
import { addEraseCommand } from './erase.js';
import { endOfTime, startOfTime } from './typed-time.js';
import type { VerifyFlags } from './verify.js';
import { addWithholdCommand } from './withhold.js';

const STREAM_ARGUMENT = [
  '<stream>',
  "its name, or a conversation's or task's id, or a unique start of one",
] as const;
const TABLE_ENTRIES = 100;
const ENTRIES_PER_CALL = 500;
const MAX_DETAIL_LENGTH = 300;
const MAX_PROMPT_LENGTH = 60;

type LogFlags = AuditFilter &
  OutputFlags & { csv?: boolean; limit?: number; follow?: boolean; after?: number };

export function addAuditCommands(program: Command): void {
  const audit = program
    .command('audit')
    .description('see who did what, replay it, and prove that the log is whole');
  jsonCommand(audit, 'log', 'list prompts, approvals, takeovers, grants, stops and refusals, newest first')
    .option('--actor <id>', 'only what this actor did; a policy is decklog:policy')
    .option('--workspace <name>', 'only in this workspace')
    .addOption(choice('--action <action>', 'only this kind', AUDIT_ACTIONS))
    .option('--stream <stream>', 'only in this conversation or task')
    .option('--since <time>', 'as 2026-03-17, "2026-03-17 09:30", tuesday or 2h', startOfTime)
    .option('--until <time>', 'the same; a day is included whole', endOfTime)
    .option(...LIMIT_FLAG, wholeNumber(1))
    .addOption(new Option('--csv', 'print all as CSV for a spreadsheet').conflicts(['json', 'limit']))
    .addOption(
      new Option('--follow', 'print JSON lines, oldest first, and wait for more').conflicts([
        'csv',
        'limit',
        'until',
      ]),
    )
    .addOption(
      new Option('--after <cursor>', 'follow from the line after the one with this cursor')
        .argParser(wholeNumber(0))
        .implies({ follow: true }),
    )
    .action(printLog);
  jsonCommand(audit, 'replay', "show a stream's state as it was")
    .argument(...STREAM_ARGUMENT)
    .option('--at <revision|time>', 'the point (default: its end)', (text) =>
      /^\d+$/.test(text) ? text : endOfTime(text),
    )
    .action(printReplay);
  audit
    .command('export')
    .description('print a raw stream as NDJSON, closed by a signed checkpoint')
    .argument(...STREAM_ARGUMENT)
    .action(exportStream);
  jsonCommand(audit, 'verify', 'check an export offline, or the live log and its read models')
    .argument('[file]', 'an export, or - for stdin')
    .option('--key <public>', 'the key that must have signed, in hex, or a file that holds it')
    .option('--checkpoint <file...>', 'saved exports, or their last lines, that the live log must agree with')
    .action(async (file: string | undefined, flags: VerifyFlags) =>
      (await import('./verify.js')).verify(file, flags),
    );
  jsonCommand(
    audit,
    'commit',
    'show the prompts, approvals and checks behind a landed commit, and verify them',
  )
    .argument('<commit>', 'its id or a start of that, or in its repository any name, such as HEAD')
    .action(printCommit);
  jsonCommand(audit, 'key', "print the public key of this server's checkpoints").action(printKey);
  addWithholdCommand(program);
  addEraseCommand(program);
}

async function printLog({ json, csv, limit, follow, after, ...filter }: LogFlags): Promise<void> {
  const client = await connect();
  if (follow) {
    const entries = (await import('./follow.js')).follow(client, filter, after?.toString());
    return writeOut(entries, (entry) => `${jsonLine(entry)}\n`);
  }
  if (csv)
    return writeOut(client.audit.entriesAsCsv(filter), (text) =>
      process.stdout.isTTY ? neutralise(text) : text,
    );
  const fetchPage = (cursor: string | null, left: number): Promise<AuditPage> =>
    client.audit.listEntries({ ...filter, cursor, limit: Math.min(left, ENTRIES_PER_CALL) });
  if (json) return writeOut(jsonArray(eachItem(fetchPage, limit)), String);

  const most = limit ?? TABLE_ENTRIES;
  const entries = await allItems(fetchPage, most + 1);
  if (entries.length === 0) remark('Nothing in the audit log matches.');
  else console.log(neutralise(describeEntries(entries.slice(0, most))));
  if (entries.length > most) remark('There are older entries. Narrow the search, or raise --limit.');
}

async function printReplay(stream: string, flags: OutputFlags & { at?: string }): Promise<void> {
  print(flags, await (await connect()).audit.replay(stream, flags.at), describeReplay);
}

async function printCommit(name: string, flags: OutputFlags): Promise<void> {
  const { audit } = await connect();
  const named = ['rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`];
  const { status, stdout } = spawnSync('git', named, { encoding: 'utf8' });
  const { cursor: first, ...proof } = await audit.proveCommit(status === 0 ? stdout.trim() : name);
  const { commit, landedAs, conversation: stream, checks } = proof;
  const entries = await allItems((cursor) =>
    audit.listEntries({ stream, cursor: cursor ?? first, limit: ENTRIES_PER_CALL }),
  );
  const facts = fields({
    Commit: commit,
    'Came with': commit === landedAs ? null : landedAs,
    Author: proof.author,
    Base: proof.base,
    'Pull request': proof.url,
    Conversation: stream,
    'Chain hash': `${proof.hash} (revision ${proof.revision})`,
    Checks: checks.map(({ command }) => command).join(', ') || 'none',
  });
  const verdict =
    "Verified: the log names this commit, and the conversation's history has the hash in the trailer.";
  print(flags, { ...proof, entries: entries.reverse() }, () =>
    [facts, describeEntries(entries), verdict].join('\n\n'),
  );
}

async function exportStream(stream: string): Promise<void> {
  await writeOut((await connect()).audit.exportStream(stream), (line) => `${jsonLine(line)}\n`);
}

async function printKey(flags: OutputFlags): Promise<void> {
  print(flags, await (await connect()).audit.getKey(), ({ publicKey }) => publicKey);
}

async function* jsonArray(items: AsyncIterable<unknown>): AsyncGenerator<string> {
  let before = '[';
  for await (const item of items) {
    yield before + jsonLine(item);
    before = ',';
  }
  yield before === '[' ? '[]\n' : ']\n';
}

/** At the reader's pace, and no further than a reader such as `head` wants. */
async function writeOut<Piece>(
  pieces: AsyncIterable<Piece>,
  textOf: (piece: Piece) => string,
): Promise<void> {
  async function* texts(): AsyncGenerator<string> {
    for await (const piece of pieces) yield textOf(piece);
  }
  await pipeline(texts, process.stdout, { end: false }).catch((error: unknown) => {
    if ((error as NodeJS.ErrnoException).code !== 'EPIPE') throw error;
  });
}

function describeEntries(entries: AuditEntry[]): string {
  return table(entries, {
    TIME: ({ at }) => localTime(at),
    ACTOR: 'actor',
    ACTION: 'action',
    OUTCOME: 'outcome',
    WORKSPACE: 'workspace',
    STREAM: ({ stream }) => stream.replace(/^conversation-(.{8}).*/, '$1'),
    REV: 'revision',
    DETAIL: ({ action, detail, rule, prompt, promptedBy }) =>
      [
        clipped(callInWords(action, detail), MAX_DETAIL_LENGTH),
        rule && `rule: ${rule}`,
        prompt !== null && `${promptedBy ?? ''} asked: ${clipped(prompt, MAX_PROMPT_LENGTH)}`,
      ]
        .filter(Boolean)
        .join('  ·  '),
  });
}

function describeReplay(replay: Replay): string {
  const { stream, revision, lastRevision, at, actor, facts, summary, messages } = replay;
  const point = {
    Stream: stream,
    Revision: `${revision} of ${lastRevision}`,
    Time: localTime(at),
    Decision: `${facts.join(', ')} (${actor})`,
  };
  const said = messages.map(
    ({ role, text, streaming, parentCall }) =>
      `${role}${parentCall ? ', of a subagent' : ''}${streaming ? ', under way' : ''}:\n${text.replace(/^/gm, '  ')}`,
  );
  return [fields({ ...point, ...summary }), ...said].join('\n\n');
}

function clipped(text: string, maxLength: number): string {
  return text.length > maxLength ? `${text.slice(0, maxLength).toWellFormed()}…` : text;
}

/** Swedish times are written as ISO 8601's are, so they can be typed back into a flag. */
function localTime(at: string): string {
  return new Date(at).toLocaleString('sv');
}

/** A prompt can be made to look like an intent, so the action decides. */
function callInWords(action: string, detail: string): string {
  const destination = ['approved', 'denied', 'unanswered'].includes(action) ? destinationIn(detail) : null;
  return destination === null ? detail : `connect to ${destination}`;
}
