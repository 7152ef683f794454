import { LRUCache } from 'lru-cache';
import { DecklogError, type Person } from '../../contracts/index.js';
import { on, Projection, ReadModel, States } from '../../event-sourcing/index.js';
import { actorStreams, type ActorEvent, type ActorState, type Profile } from '../domain/actor.js';
import { nameStreams, type NameClaimed } from '../domain/people.js';

const CACHED_TOKENS = 10_000;

@Projection({ name: 'actors', version: 2 })
export class Actors extends States<ActorState, ActorEvent> {
  readonly decider = actorStreams;

  protected override missing(): DecklogError {
    return new DecklogError(
      'not_found',
      'There is no such actor.',
      'An admin creates one with POST /api/v1/actors.',
    );
  }

  list(): Person[] {
    return this.ids()
      .sort()
      .flatMap((id) => this.personOf(id) ?? []);
  }

  personOf(id: string): Person | undefined {
    const { role, profile } = this.lastReadable(id)?.state ?? actorStreams.initial;
    return role ? { id, role, ...profile } : undefined;
  }

  /** Those who are removed too. */
  ids(): string[] {
    return this.idsWhere('TRUE');
  }

  /** Refuses one who is removed. */
  requirePresent(id: string): Person {
    const person = this.personOf(id);
    if (!person) throw this.missing();
    return person;
  }

  /** For commits. The default address is in a domain that nobody can own, so no forge credits a stranger. */
  authorOf(id: string): Required<Profile> {
    return { name: id, email: `${id}@decklog.invalid`, ...this.find(id)?.profile };
  }
}

@Projection({ name: 'names', version: 1 })
export class Names extends States<string | null, NameClaimed> {
  readonly decider = nameStreams;
}

/** Who was last issued each token. Whether it is still good is for that actor's state to say. */
@Projection({
  name: 'token-owners',
  version: 1,
  tables: 'CREATE TABLE token_owners (hash TEXT PRIMARY KEY, actor TEXT NOT NULL) WITHOUT ROWID',
  stopsStreams: true,
})
export class TokenOwners extends ReadModel {
  private readonly known = new LRUCache<string, string>({ max: CACHED_TOKENS });

  readonly reads = [
    on(actorStreams, ({ id, events }) => {
      for (const event of events)
        if (event.type === 'token-issued') {
          this.sql.run('REPLACE INTO token_owners VALUES (?, ?)', event.token.hash, id);
          this.known.delete(event.token.hash);
        }
    }),
  ];

  of(hash: string): string | undefined {
    const owner =
      this.known.get(hash) ??
      this.sql.column<string>('SELECT actor FROM token_owners WHERE hash = ?', hash)[0];
    if (owner !== undefined) this.known.set(hash, owner);
    return owner;
  }
}
