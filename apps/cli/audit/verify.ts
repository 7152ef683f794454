import { createReadStream, existsSync } from 'node:fs';
import { text as readText } from 'node:stream/consumers';
import { readJsonLines } from '../../../libs/agent-host/json-lines.js';
import { checkpointFault } from '../../../libs/audit/export/signed-export.js';
import {
  readExportLine,
  verifyExport,
  type ExportVerdict,
} from '../../../libs/audit/export/verify-export.js';
import type { LogVerified, StreamPoint } from '../../../libs/contracts/audit.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { connectLive } from '../connection.js';
import { EXIT } from '../terminal/exit-codes.js';
import { print, remark, type OutputFlags } from '../terminal/output.js';

export interface VerifyFlags extends OutputFlags {
  key?: string;
  checkpoint?: string[];
}

export async function verify(file: string | undefined, flags: VerifyFlags): Promise<void> {
  if (file !== undefined && flags.checkpoint)
    throw new DecklogError('invalid_input', '--checkpoint is for the live log. An export ends with its own.');
  if (file === undefined && flags.key !== undefined && !flags.checkpoint)
    throw new DecklogError('invalid_input', '--key needs something signed: an export, or --checkpoint FILE.');
  const key = flags.key === undefined ? undefined : await publicKeyFrom(flags.key);
  const ok = file === undefined ? await verifyLiveLog(key, flags) : await verifyFile(file, key, flags);
  if (!ok) process.exitCode = EXIT.failed;
}

async function verifyFile(file: string, key: string | undefined, flags: OutputFlags): Promise<boolean> {
  const verdict = await verifyExport(readJsonLines(bytesOf(file)), key);
  print(flags, verdict, describeVerdict);
  if (verdict.ok && key === undefined)
    remark('Anyone can sign with a key of their own. Pass the one that you trust with --key.');
  return verdict.ok;
}

function describeVerdict(verdict: ExportVerdict): string {
  if (!verdict.ok) return `Failed at line ${verdict.line}. ${verdict.message}`;
  const { stream, revision, withheld, exportedBy, exportedAt } = verdict.checkpoint;
  return [
    `Verified ${stream}: revisions 0 to ${revision}, ${withheld.length} withheld.`,
    `Exported by ${exportedBy} at ${exportedAt}, and signed by ${verdict.publicKey}.`,
  ].join('\n');
}

async function verifyLiveLog(key: string | undefined, flags: VerifyFlags): Promise<boolean> {
  const checkpoints: StreamPoint[] = [];
  for (const file of flags.checkpoint ?? []) checkpoints.push(...(await checkpointsIn(file, key)));
  const client = await connectLive();
  const { id } = await client.startExecution('audit.verify', { checkpoints });
  await client.followExecution(id).forEach((event) => {
    if (event.type === 'execution.step.started' && !flags.json) remark(`${event.data.title}…`);
  });
  const { state, output, error, diagnostics = [] } = await client.getExecution(id);
  if (state === 'succeeded') {
    print(flags, { ok: true, execution: id, ...(output as LogVerified) }, describeSoundLog);
    return true;
  }
  const message = [error?.message ?? 'The check was cancelled.', error?.suggestion].filter(Boolean).join(' ');
  const faults = diagnostics.map(({ summary }) => summary);
  const failure = { ok: false, execution: id, code: error?.code ?? state, message, faults };
  print(flags, failure, () => [`Failed. ${message}`, ...faults].join('\n'));
  return false;
}

function describeSoundLog({ events, streams, checkpoints, tables, erasures }: LogVerified): string {
  return [
    `Verified ${events} events in ${streams} streams. Saved checkpoints found in them: ${checkpoints}.`,
    `A fresh replay equals all ${tables} tables of the read models.`,
    ...erasures.map(
      ({ type, id, by, at, state }) =>
        `The ${type} ${id} was erased by ${by} at ${at}${state === 'pending' ? ', which is pending' : ''}.`,
    ),
  ].join('\n');
}

async function checkpointsIn(file: string, key: string | undefined): Promise<StreamPoint[]> {
  const points: StreamPoint[] = [];
  for await (const fileLine of readJsonLines(bytesOf(file))) {
    const line = readExportLine(fileLine);
    if (line.kind === 'event') continue;
    const fault =
      line.kind === 'damaged' ? `It is damaged: ${line.problem}.` : checkpointFault(line.signed, key);
    if (fault !== undefined || line.kind === 'damaged')
      throw new DecklogError('refused', `${file}, line ${fileLine.number}: ${fault ?? ''}`);
    const { stream, revision, hash } = line.signed.checkpoint;
    points.push({ stream, revision, hash });
  }
  if (points.length > 0) return points;
  throw new DecklogError(
    'invalid_input',
    `${file} holds no checkpoint.`,
    'It is the last line of an export.',
  );
}

async function publicKeyFrom(given: string): Promise<string> {
  const key = (existsSync(given) ? await readText(bytesOf(given)) : given).trim().toLowerCase();
  if (/^[0-9a-f]{64}$/.test(key)) return key;
  const remedy = '"decklog audit key" prints it.';
  throw new DecklogError('invalid_input', '--key must be 64 hex digits, or a file that holds them.', remedy);
}

async function* bytesOf(file: string): AsyncGenerator<Buffer> {
  try {
    yield* (file === '-' ? process.stdin : createReadStream(file)) as AsyncIterable<Buffer>;
  } catch (cause) {
    throw new DecklogError('invalid_input', `${file} cannot be read: ${(cause as Error).message}`);
  }
}
