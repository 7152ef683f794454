import { LRUCache } from 'lru-cache';
import { Actor, DecklogError } from '../../contracts/index.js';
import { on, Projection, ReadModel, States } from '../../event-sourcing/index.js';
import { actorStreams, type ActorEvent, type ActorState } from '../domain/actor.js';

const CACHED_TOKENS = 10_000;

@Projection({ name: 'actors', version: 1 })
export class Actors extends States<ActorState, ActorEvent> {
  readonly decider = actorStreams;

  protected override missing(): DecklogError {
    return new DecklogError(
      'not_found',
      'There is no such actor.',
      'An admin creates one with POST /api/v1/actors.',
    );
  }

  list(): Actor[] {
    return this.idsWhere('TRUE')
      .sort()
      .flatMap((id) => {
        const role = this.lastReadable(id)?.state.role;
        return role ? [{ id, role }] : [];
      });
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
