import { lstat, mkdir, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { DecklogError } from '../../contracts/index.js';
import { mintId } from '../observations/ids.js';

/**
 * The agent can write inside each of these, but not in the folder that holds them, so it cannot swap one for a
 * link. Those from which a harness takes settings or code are new for each run.
 */
export interface RunFolders {
  /** Kept from run to run. */
  history: string;
  /** Kept from run to run. */
  attachments: string;
  config: string;
  home: string;
  temporary: string;
}

export function isUuid(text: string): boolean {
  return /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text);
}

/** A folder for each native session, so that one conversation can be kept from the files of another. */
export class NativeSessions {
  constructor(private readonly root: string) {}

  /** Follows no link, since the agent could have made one. */
  async has(nativeSession: string, historyFile: string): Promise<boolean> {
    if (!isUuid(nativeSession)) return false;
    const path = join(this.root, nativeSession, 'history', historyFile);
    const [folder, file] = await Promise.all(
      [dirname(path), path].map((each) => lstat(each).catch(() => null)),
    );
    return Boolean(folder?.isDirectory() && file?.isFile() && file.size > 0);
  }

  attachmentsFolder(nativeSession: string): string {
    return join(this.root, nativeSession, 'attachments');
  }

  async prepareRun(nativeSession: string, historyFile: string, resume: boolean): Promise<RunFolders> {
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
    const exists = await this.has(nativeSession, historyFile);
    if (resume && !exists) {
      const remedy = 'Reset the session to start without it.';
      throw new DecklogError('not_found', "The harness's own history file is gone.", remedy);
    }
    // A run that was stopped in its first turn leaves a history, which a fresh start must not continue.
    if (exists && !resume) await rename(folders.history, join(session, mintId('abandoned')));
    await removeTree(dirname(run));
    // An agent that runs as another user must pass through these, but need not list them.
    await mkdir(run, { recursive: true, mode: 0o711 });
    for (const folder of Object.values(folders)) await mkdir(folder, { recursive: true, mode: 0o700 });
    return folders;
  }
}

export function removeRunFolders({ config }: RunFolders): Promise<void> {
  return removeTree(dirname(config));
}

/** Tools such as Go's leave read-only folders behind. No later run uses them, so they do no harm. */
function removeTree(folder: string): Promise<void> {
  return rm(folder, { recursive: true, force: true }).catch(() => undefined);
}
