import { randomUUID } from 'node:crypto';
import { accessSync, constants, ftruncateSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import { setFlagsFromString } from 'node:v8';
import type { ExecutionView, Reporter, Spool } from '../../../libs/client/index.js';
import { connect } from '../connection.js';
import { EXIT } from '../terminal/exit-codes.js';
import { jsonLine, remark, type OutputFlags } from '../terminal/output.js';
import { PASSED_SIGNALS, runCommand, type Ending } from './run-command.js';

const BLOCK_SIZE = 64 * 1024;

/** A queue with its two ends in memory and its middle, if it has one, in a file. */
export class FileSpool implements Spool {
  length = 0;
  private oldest: string[] = [];
  private newest: string[] = [];
  private newestCharacters = 0;
  private file: number | undefined;
  private unreadBytes = 0;
  private readAt = 0;
  private partialEntry = '';
  private readonly decoder = new StringDecoder();
  private readonly block = Buffer.alloc(BLOCK_SIZE);

  push(entry: string): void {
    this.length += 1;
    this.newest.push(entry);
    this.newestCharacters += entry.length;
    if (this.newestCharacters < BLOCK_SIZE) return;
    const text = `${this.takeNewest().join('\n')}\n`;
    writeFileSync((this.file ??= openUnnamedFile()), text);
    this.unreadBytes += Buffer.byteLength(text);
  }

  peek(count: number): string[] {
    while (this.oldest.length < count && this.file !== undefined && this.unreadBytes > 0)
      this.readBlock(this.file);
    if (this.oldest.length < count) this.oldest.push(...this.takeNewest());
    return this.oldest.slice(0, count);
  }

  drop(count: number): void {
    this.length -= count;
    this.oldest = this.oldest.slice(count);
  }

  private takeNewest(): string[] {
    this.newestCharacters = 0;
    return this.newest.splice(0);
  }

  private readBlock(file: number): void {
    const bytes = readSync(file, this.block, 0, BLOCK_SIZE, this.readAt);
    const entries = (this.partialEntry + this.decoder.write(this.block.subarray(0, bytes))).split('\n');
    this.partialEntry = entries.pop() ?? '';
    this.oldest.push(...entries);
    this.readAt += bytes;
    this.unreadBytes -= bytes;
    if (this.unreadBytes > 0) return;
    ftruncateSync(file);
    this.readAt = 0;
  }
}

/** With no name, the file goes when this process does, however that ends. */
function openUnnamedFile(): number {
  const path = join(tmpdir(), `decklog-spool-${randomUUID()}`);
  const file = openSync(path, 'ax+', 0o600);
  unlinkSync(path);
  return file;
}

/** How long a finished command waits for a server that it has never reached. */
const FIRST_CONTACT_MS = 2000;

export interface RunFlags extends OutputFlags {
  title?: string;
  workspace?: string;
  silence: number;
  patience: number;
}

/** Whatever goes wrong with the report is said on stderr, and changes neither the command nor its exit code. */
export async function reportRun(command: string[], flags: RunFlags): Promise<void> {
  // Left alone, V8 trades a hundred megabytes for speed when output pours in.
  // A changed flag makes Node compile its own modules anew, so this waits until the first report has loaded them.
  setImmediate(setFlagsFromString, '--optimize-for-size');
  const contact = { wasMade: false, isLost: false };
  const reporter = await openReport(command, flags, (error) => {
    if (error && !contact.isLost) warn(`${error.message} The output is kept until it answers.`);
    contact.isLost = error !== undefined;
    contact.wasMade ||= !contact.isLost;
  }).catch((error: unknown) => {
    warn(`The command runs unreported. ${(error as Error).message}`);
    return undefined;
  });
  const delivered = reporter?.delivered.catch((error: unknown) =>
    warn(`The report of ${reporter.id} is incomplete. ${(error as Error).message}`),
  );

  const ending = await runCommand(command, reporter);
  if (ending.problem) warn(ending.problem);
  if (reporter) {
    const abandon = (): void => reporter.abandon();
    for (const signal of PASSED_SIGNALS) process.on(signal, abandon);
    const unreached = setInterval(() => contact.isLost && !contact.wasMade && abandon(), FIRST_CONTACT_MS);
    if (contact.isLost && contact.wasMade)
      warn(`The command has ended. Waiting up to ${flags.patience} s for the server; Ctrl-C gives up.`);
    conclude(reporter, ending).catch(() => undefined);
    const execution = await delivered;
    clearInterval(unreached);
    for (const signal of PASSED_SIGNALS) process.off(signal, abandon);
    if (execution?.error?.code === 'unavailable')
      warn(`${execution.id} had already been failed. ${execution.error.message}`);
    if (execution && flags.json) console.error(jsonLine(execution));
  }
  await exitAs(ending);
}

async function openReport(
  command: string[],
  flags: RunFlags,
  onContact: (error?: Error) => void,
): Promise<Reporter> {
  // The pipes and the spool are made there.
  accessSync(tmpdir(), constants.W_OK);
  return (await connect()).report({
    capability: 'decklog.run',
    title: flags.title ?? command.join(' '),
    input: { command },
    cancellable: true,
    workspace: flags.workspace,
    silenceSeconds: flags.silence,
    patienceMs: flags.patience * 1000,
    spool: new FileSpool(),
    onContact,
  });
}

function conclude(reporter: Reporter, { code, signal, problem, cancelled }: Ending): Promise<ExecutionView> {
  if (cancelled) return reporter.cancelled();
  if (code === 0) return reporter.complete({ exit_code: 0 });
  const message =
    problem ?? (signal ? `The command was ended by ${signal}.` : `The command exited with code ${code}.`);
  return reporter.fail({ code: 'command_failed', message });
}

/** A request that was given up on may still be open, so the process does not wait to run out of work. */
async function exitAs({ code, signal, cancelled }: Ending): Promise<never> {
  for (const stream of [process.stdout, process.stderr])
    await new Promise((resolve) => stream.write('', resolve));
  // A shell leaves a loop only if the command died of the signal itself.
  if (signal === 'SIGINT' || signal === 'SIGTERM' || signal === 'SIGHUP') process.kill(process.pid, signal);
  process.exit(cancelled && code === 0 ? EXIT.cutShort : code);
}

function warn(message: string): void {
  remark(`decklog: ${message}`);
}
