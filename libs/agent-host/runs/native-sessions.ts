import { constants, existsSync } from 'node:fs';
import { lstat, mkdir, open, rename, rm, type FileHandle } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { DecklogError } from '../../contracts/index.js';
import type { RunFolders } from '../harnesses/adapter.js';
import type { Fields, HistoryFormat } from '../harnesses/history-format.js';
import { isUuid, mintId } from '../ids.js';
import { readJsonLines } from '../json-lines.js';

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

  async prepareRun(nativeSession: string, format: HistoryFormat, resume: boolean): Promise<RunFolders> {
    if (!isUuid(nativeSession))
      throw new DecklogError('invalid_input', 'The native session id is not a UUID.');
    const session = join(this.root, nativeSession);
    const run = join(session, 'runs', mintId('run').slice(-8));
    const folders = {
      history: join(session, 'history'),
      attachments: this.attachmentsFolder(nativeSession),
      config: join(run, 'config'),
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
