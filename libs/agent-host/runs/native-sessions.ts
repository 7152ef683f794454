import { createHash, randomBytes, randomUUID } from 'node:crypto';
import { constants, existsSync } from 'node:fs';
import { lstat, mkdir, open, readFile, rename, rm, writeFile, type FileHandle } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { createGunzip } from 'node:zlib';
import {
  DecklogError,
  type Attachment,
  type ForkStart,
  type HostServer,
  type SlashCommand,
} from '../../contracts/index.js';
import { parsedJson } from '../../contracts/json-values.js';
import type { RunFolders } from '../harnesses/adapter.js';
import type { NativePrompt } from '../harnesses/driver.js';
import type { Fields, HistoryFormat, NewHome } from '../harnesses/history-format.js';
import { isUuid, mintId } from '../ids.js';
import { readJsonLines } from '../json-lines.js';
import { eraseFolder } from '../paths.js';

const COMMANDS_FILE = 'commands.json';

/** A folder for each native session, so that one conversation can be kept from the files of another. */
export class NativeSessions {
  constructor(private readonly root: string) {}

  /** Whether there is a history that the harness can resume from its beginning. */
  async has(nativeSession: string, format: HistoryFormat): Promise<boolean> {
    const file = await this.openHistory(nativeSession, format);
    if (!file) return false;
    for await (const line of readJsonLines(file.createReadStream())) {
      if ('value' in line && format.isStart(line.value as Fields)) return true;
    }
    return false;
  }

  attachmentsFolder(nativeSession: string): string {
    return join(this.root, nativeSession, 'attachments');
  }

  /** So that they can be completed while the agent is stopped. */
  keepCommands(nativeSession: string, commands: SlashCommand[]): Promise<void> {
    return writeFile(join(this.root, nativeSession, COMMANDS_FILE), JSON.stringify(commands), {
      mode: 0o600,
    });
  }

  async keptCommands(nativeSession: string): Promise<SlashCommand[]> {
    const text = await readFile(join(this.root, nativeSession, COMMANDS_FILE), 'utf8').catch(() => '');
    return (parsedJson(text) as SlashCommand[] | undefined) ?? [];
  }

  async prepareRun(nativeSession: string, format: HistoryFormat, resume: boolean): Promise<RunFolders> {
    if (!isUuid(nativeSession))
      throw new DecklogError('invalid_input', 'The native session id is not a UUID.');
    const session = join(this.root, nativeSession);
    const run = join(session, 'runs', mintId('run').slice(-8));
    const folders = {
      history: join(session, 'history'),
      attachments: this.attachmentsFolder(nativeSession),
      config: join(run, 'config'),
      definitions: join(run, 'definitions'),
      home: join(run, 'home'),
      temporary: join(run, 'tmp'),
    };
    if (resume && !(await this.has(nativeSession, format))) {
      const remedy = 'Reset the session to start without it.';
      throw new DecklogError('not_found', "The harness's own history file is gone.", remedy);
    }
    // A run that was stopped in its first turn leaves a history, which a fresh start must not continue.
    if (!resume && existsSync(folders.history))
      await rename(folders.history, join(session, mintId('abandoned')));
    await removeTree(dirname(run));
    // An agent that runs as another user must pass through these, but need not list them.
    await mkdir(run, { recursive: true, mode: 0o711 });
    for (const folder of Object.values(folders)) await mkdir(folder, { recursive: true, mode: 0o700 });
    return folders;
  }

  async erase(nativeSession: string): Promise<void> {
    if (isUuid(nativeSession)) await eraseFolder(join(this.root, nativeSession));
  }

  /** The rows of a history that a fork remembers, without what belongs to their old folder and seat. */
  async *rowsFor(
    { nativeSession, marks }: NonNullable<ForkStart['memory']>,
    format: HistoryFormat,
  ): AsyncGenerator<Fields> {
    const file = await this.openHistory(nativeSession, format);
    const copied = new Map<string | undefined, string | undefined>();
    const read = format.reader(false, (id) => copied.get(id));
    // Rows after an unmarked prompt may be of a later turn, so they wait for a mark.
    let waiting: Fields[] | null = [];
    let [lastCopied, lastMark]: (string | undefined)[] = [];
    for await (const line of file ? readJsonLines(file.createReadStream()) : []) {
      if (!('value' in line)) continue;
      const { id, copy, bearing, messages, subagent } = read(line.value as Fields, () => undefined);
      if (subagent !== undefined) continue;
      copied.set(id, copy ? (lastCopied = id) : lastCopied);
      if (id !== undefined && marks.includes(id)) {
        yield* waiting ?? [];
        [waiting, lastMark] = [null, id];
      } else if (bearing !== 'follower' && messages.some(({ role }) => role === 'user')) {
        if (lastMark && lastMark === marks.at(-1)) return;
        waiting ??= [];
      }
      if (copy && waiting) waiting.push(copy);
      else if (copy) yield copy;
    }
    if (!lastMark)
      throw new DecklogError('not_found', "The harness's own history lacks that turn.", 'Fork at another.');
  }

  /** Follows no link and waits on no pipe, since the agent could have made either. */
  private async openHistory(nativeSession: string, format: HistoryFormat): Promise<FileHandle | null> {
    if (!isUuid(nativeSession)) return null;
    const path = join(this.root, nativeSession, 'history', format.sessionFile(nativeSession));
    const [folder, file] = await Promise.all(
      [dirname(path), path].map((each) => lstat(each).catch(() => null)),
    );
    if (!folder?.isDirectory() || !file?.isFile()) return null;
    return open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK).catch(() => null);
  }
}

export function removeRunFolders({ config }: RunFolders): Promise<void> {
  return removeTree(dirname(config));
}

/** Tools such as Go's leave read-only folders behind. No later run uses them, so they do no harm. */
function removeTree(folder: string): Promise<void> {
  return rm(folder, { recursive: true, force: true }).catch(() => undefined);
}

/** The kinds that models take. These are delivered as files too, since a harness may shrink one or leave it out. */
const IMAGE_TYPES = new Set(['image/png', 'image/jpeg', 'image/gif', 'image/webp']);

/** Fetches a prompt's attachments, and returns the prompt as the model is to see it. */
export async function withAttachments(
  { text, attachments, notes: given = [] }: { text: string; attachments: Attachment[]; notes?: string[] },
  server: Pick<HostServer, 'readAttachment'>,
  folder: string,
  signal: AbortSignal,
): Promise<Pick<NativePrompt, 'text' | 'images'>> {
  const images: NativePrompt['images'] = [];
  const notes = given.map((note) => `[Decklog] ${note}`);
  for (const attachment of attachments) {
    const { filename, mimeType } = attachment;
    const bytes = await buffer(verified(attachment, server.readAttachment(attachment), signal));
    if (IMAGE_TYPES.has(mimeType)) images.push({ mimeType, base64: bytes.toString('base64') });
    const safeName = filename.replaceAll(/[^\w.-]/g, '_').slice(-80);
    const path = join(folder, `${randomBytes(6).toString('hex')}-${safeName}`);
    // `wx` refuses whatever is there already, so a link that the agent planted is never followed.
    await writeFile(path, bytes, { flag: 'wx', mode: 0o444 });
    notes.push(`The attached file ${JSON.stringify(filename)} is at ${path}`);
  }
  return { text: [text, ...notes].filter(Boolean).join('\n\n'), images };
}

async function* verified(
  { filename, size, digest }: Attachment,
  chunks: AsyncIterable<Uint8Array>,
  signal?: AbortSignal,
): AsyncGenerator<Uint8Array> {
  const hash = createHash('sha256');
  let received = 0;
  for await (const chunk of chunks) {
    signal?.throwIfAborted();
    received += chunk.length;
    if (received > size) break;
    hash.update(chunk);
    yield chunk;
  }
  if (received === size && hash.digest('hex') === digest) return;
  const problem = `The attachment ${JSON.stringify(filename)} does not have the size and digest that were declared.`;
  throw new DecklogError('invalid_input', problem, 'Upload it again.');
}

export async function* importedRows(
  history: Attachment,
  server: Pick<HostServer, 'readAttachment'>,
): AsyncGenerator<Fields> {
  const packed = await buffer(verified(history, server.readAttachment(history)));
  for await (const line of readJsonLines(createGunzip().end(packed)))
    if ('value' in line) yield line.value as Fields;
}

/** Writes the history of an import or a fork as a session file, in a folder that no agent has had yet. */
export async function adoptHistory(
  rows: AsyncIterable<Fields>,
  folder: string,
  format: HistoryFormat,
  home: NewHome,
): Promise<void> {
  const file = join(folder, format.sessionFile(home.nativeSession));
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  await writeFile(file, sessionLines(rows, format, home), { flag: 'wx', mode: 0o600 });
}

/**
 * Turns the copied rows of one branch into the lines of a session of this host. They are linked one after
 * another, so the harness finds its way to the start even where the original had lost a parent.
 */
async function* sessionLines(
  copiedRows: AsyncIterable<Fields>,
  { adoption }: HistoryFormat,
  home: NewHome,
): AsyncGenerator<string> {
  const lineOf = (row: Fields): string => `${JSON.stringify(row, wellFormed)}\n`;
  if (adoption.header) yield lineOf(adoption.header(home));
  const used = new Set<unknown>([undefined]);
  let previous: unknown = null;
  for await (const row of copiedRows) {
    if (!adoption.types.includes(row.type as string)) continue;
    const id = used.has(row[adoption.idKey]) ? randomUUID() : row[adoption.idKey];
    used.add(id);
    yield lineOf(adoption.link({ ...row, [adoption.idKey]: id }, previous, home));
    previous = id;
  }
}

/** Model APIs refuse a lone surrogate, and a harness would keep sending it with every later prompt. */
function wellFormed(_key: string, value: unknown): unknown {
  return typeof value === 'string' ? value.toWellFormed() : value;
}
