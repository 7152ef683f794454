import type { Statement } from 'better-sqlite3';
import { LRUCache } from 'lru-cache';
import type { Actor, Role } from '../../contracts/index.js';
import type {
  ProjectedStep,
  ReadModelDatabase,
  ReadModelSchema,
  StreamTables,
} from '../../event-sourcing/index.js';
import type { ActorEvent, ActorState } from '../actor.js';

const CACHED_TOKENS = 10_000;

export interface ActorChange {
  revokedTokens: string[];
}

export const actorSchema: ReadModelSchema = {
  name: 'actors',
  version: 2,
  sql: `
    CREATE TABLE actors (id TEXT PRIMARY KEY, role TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE token_owners (hash TEXT PRIMARY KEY, actor TEXT NOT NULL) WITHOUT ROWID;`,
};

export class ActorTables implements StreamTables<ActorState, ActorEvent, ActorChange> {
  private readonly insertActor: Statement<[string, Role]>;
  private readonly insertToken: Statement<[string, string]>;
  private readonly selectActors: Statement<[], Actor>;
  private readonly selectOwner: Statement<[string], string>;
  private readonly knownOwners = new LRUCache<string, string>({ max: CACHED_TOKENS });

  constructor(database: ReadModelDatabase) {
    this.insertActor = database.prepare('INSERT INTO actors VALUES (?, ?)');
    this.insertToken = database.prepare('INSERT INTO token_owners VALUES (?, ?)');
    this.selectActors = database.prepare('SELECT id, role FROM actors ORDER BY id');
    this.selectOwner = database
      .prepare<[string], string>('SELECT actor FROM token_owners WHERE hash = ?')
      .pluck();
  }

  write({ id, events }: ProjectedStep<ActorState, ActorEvent>): ActorChange {
    const revokedTokens: string[] = [];
    for (const event of events) {
      if (event.type === 'actor-created') this.insertActor.run(id, event.role);
      if (event.type === 'token-issued') this.insertToken.run(event.token.hash, id);
      if (event.type === 'token-revoked') revokedTokens.push(event.token);
    }
    return { revokedTokens };
  }

  list(): Actor[] {
    return this.selectActors.all();
  }

  /** Who was ever issued this token. Whether it is still good is for that actor's state to say. */
  ownerOf(tokenHash: string): string | undefined {
    const owner = this.knownOwners.get(tokenHash) ?? this.selectOwner.get(tokenHash);
    if (owner !== undefined) this.knownOwners.set(tokenHash, owner);
    return owner;
  }
}
