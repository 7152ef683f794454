import { statSync } from 'node:fs';
import type { Database } from 'better-sqlite3';

/** Tells if the files under an open connection were swapped or overwritten. SQLite would go on writing, and lose it all. */
export class FileWatch {
  private seen: { inodes: string; modifiedAt?: number };
  private wasReplaced = false;

  constructor(private readonly database: Database) {
    this.seen = this.look();
  }

  /** A commit may copy the journal into the file. */
  noteOwnWrite(): void {
    this.seen.modifiedAt = statSync(this.database.name, { throwIfNoEntry: false })?.mtimeMs;
  }

  isReplaced(): boolean {
    if (this.wasReplaced) return true;
    const [before, now] = [this.seen, this.look()];
    this.seen = now;
    // Another connection changes the file too, but leaves it sound.
    this.wasReplaced =
      now.inodes !== before.inodes || (now.modifiedAt !== before.modifiedAt && !this.isSound());
    return this.wasReplaced;
  }

  private look(): FileWatch['seen'] {
    const { name } = this.database;
    const [file, journal] = [name, `${name}-wal`].map((path) => statSync(path, { throwIfNoEntry: false }));
    return { inodes: [file?.ino, journal?.ino].join(), modifiedAt: file?.mtimeMs };
  }

  private isSound(): boolean {
    try {
      // This empties the cache, which still has the pages as they were.
      this.database.pragma('shrink_memory');
      return this.database.pragma('integrity_check(1)', { simple: true }) === 'ok';
    } catch {
      return false;
    }
  }
}
