import { randomBytes, randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { isUuid } from '../agent-host/index.js';
import { DecklogError } from '../contracts/index.js';
import { ADMIN_TOKEN_FILE, readSaved, URL_FILE } from './local-files.js';

/** Where a server, or a host, keeps its files. */
export class DataFolder {
  readonly log: string;
  readonly logNote: string;
  /** It exists while a restore is unfinished. */
  readonly restoring: string;
  readonly readModels: string;
  readonly searchIndex: string;
  readonly host: string;
  readonly spool: string;
  readonly adminTokenFile: string;
  readonly auditKeyFile: string;
  private readonly store: string;

  constructor(readonly path: string) {
    this.store = join(path, 'store');
    this.log = join(this.store, 'log.db');
    this.logNote = join(this.store, 'which-log.json');
    this.restoring = join(this.store, 'restoring');
    this.readModels = join(this.store, 'read-models.db');
    this.spool = join(this.store, 'spool.db');
    this.searchIndex = join(this.store, 'search.db');
    this.host = join(path, 'host');
    this.adminTokenFile = join(path, ADMIN_TOKEN_FILE);
    this.auditKeyFile = join(path, 'audit-key.pem');
  }

  /** The lock is the operating system's, taken through SQLite, so it ends with the process however that dies. */
  lock({ restoring = false } = {}): { release(): void } {
    if (!restoring && existsSync(this.restoring)) {
      const remedy = 'Run "decklog restore" again, or name another folder with --data DIR.';
      throw new DecklogError(
        'conflict',
        `A restore to the data folder ${this.path} has not finished.`,
        remedy,
      );
    }
    try {
      // An agent that runs as another user must be able to pass through to its own folder under `host`.
      mkdirSync(this.path, { recursive: true, mode: 0o711 });
      mkdirSync(this.store, { recursive: true, mode: 0o700 });
      const lock = new Database(join(this.store, 'lock'), { timeout: 0 });
      lock.pragma('journal_mode = MEMORY');
      lock.exec('BEGIN EXCLUSIVE');
      return { release: () => lock.close() };
    } catch (cause) {
      const elsewhere = 'name another folder with --data DIR.';
      if (cause instanceof Database.SqliteError && cause.code === 'SQLITE_BUSY') {
        throw new DecklogError(
          'conflict',
          `The data folder ${this.path} is in use by another Decklog.`,
          `Stop that one, or ${elsewhere}`,
        );
      }
      throw new DecklogError(
        'invalid_input',
        `The data folder ${this.path} cannot be written: ${(cause as Error).message}`,
        `Make it writable, or ${elsewhere}`,
      );
    }
  }

  saveUrl(url: string): void {
    writeFileSync(join(this.path, URL_FILE), `${url}\n`);
  }

  /** To the other servers, one that has lost its id is a new server, and the old one has died. */
  serverId(): string {
    const saved = readSaved(join(this.store, 'server-id'));
    return saved && isUuid(saved) ? saved : this.newServerId();
  }

  newServerId(): string {
    const id = randomUUID();
    writeFileSync(join(this.store, 'server-id'), `${id}\n`, { flush: true });
    return id;
  }

  adminToken(): string {
    return readSaved(this.adminTokenFile) ?? this.saveAdminToken(newSecret());
  }

  /** A command may read the file at any moment, so a whole new one takes its place. */
  saveAdminToken(token: string): string {
    const fresh = `${this.adminTokenFile}.new`;
    writeFileSync(fresh, `${token}\n`, { mode: 0o600, flush: true });
    renameSync(fresh, this.adminTokenFile);
    return token;
  }
}

export function newSecret(): string {
  return `dkl_${randomBytes(32).toString('base64url')}`;
}
