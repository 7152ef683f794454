import { LRUCache } from 'lru-cache';
import { DecklogError, type Person } from '../../contracts/index.js';
import { on, Projection, ReadModel, States } from '../../event-sourcing/index.js';
import { actorStreams, type ActorEvent, type ActorState, type Profile } from '../domain/actor.js';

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
    return this.idsWhere('TRUE')
      .sort()
      .flatMap((id) => this.personOf(id) ?? []);
  }

  personOf(id: string): Person | undefined {
    const { role, profile } = this.lastReadable(id)?.state ?? actorStreams.initial;
    return role ? { id, role, ...profile } : undefined;
  }

  /** For commits. The default address is in a domain that nobody can own, so no forge credits a stranger. */
  authorOf(id: string): Required<Profile> {
    return { name: id, email: `${id}@decklog.invalid`, ...this.find(id)?.profile };
  }
}

/** Who was ever issued each token. Whether it is still good is for that actor's state to say. */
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
        if (event.type === 'token-issued')
          this.sql.run('INSERT INTO token_owners VALUES (?, ?)', event.token.hash, id);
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
