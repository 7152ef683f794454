import { actorStreams } from '../../access/index.js';
import { conversationStreams } from '../../conversations/index.js';
import { on, Projection, ReadModel } from '../../event-sourcing/index.js';
import { cancel, changesView, taskStreams } from '../../tasks/index.js';

/**
 * What each actor has a hand in: the conversations that they have a grant for, their open tasks, and who made each
 * token with which other. Ended tokens stay, since what was made with them may live on. It tells who has gained any.
 */
@Projection({
  name: 'belongings',
  version: 1,
  tables: `
    CREATE TABLE belongings (id TEXT, actor TEXT, kind TEXT NOT NULL, PRIMARY KEY (id, actor)) WITHOUT ROWID;
    CREATE INDEX belongings_by_actor ON belongings (actor, kind);
    CREATE TABLE token_lineage (id TEXT PRIMARY KEY, holder TEXT NOT NULL, maker TEXT NOT NULL, parent TEXT) WITHOUT ROWID;
    CREATE INDEX token_lineage_by_maker ON token_lineage (maker);
    CREATE INDEX token_lineage_by_parent ON token_lineage (parent);`,
})
export class Belongings extends ReadModel<string> {
  readonly reads = [
    on(conversationStreams, ({ id, state, events }) => {
      if (events.some(({ type }) => type.startsWith('grant-')))
        this.keep(
          'conversation',
          id,
          state.grants.map(({ actor }) => actor),
        );
    }),
    on(taskStreams, ({ id, state, events }) => {
      if (changesView(events)) this.keep('task', id, cancel(state).length > 0 ? [state.submitter] : []);
    }),
    on(actorStreams, ({ id, events, last }) => {
      for (const event of events) {
        if (event.type !== 'token-issued') continue;
        const { actor, token } = event.token.maker ?? { actor: last.metadata.actor, token: null };
        this.sql.run('INSERT INTO token_lineage VALUES (?, ?, ?, ?)', event.token.id, id, actor, token);
        for (const maker of this.makersOf(event.token.id)) this.publish(maker);
      }
    }),
  ];

  of(actor: string, kind: 'conversation' | 'task'): string[] {
    return this.sql.column('SELECT id FROM belongings WHERE actor = ? AND kind = ?', actor, kind);
  }

  /** The tokens that the actor made for others, those that were made with them, and so on. */
  stemmingFrom(actor: string): { id: string; holder: string }[] {
    return this.sql.all(
      `WITH RECURSIVE made AS (
        SELECT id, holder FROM token_lineage WHERE maker = :actor
        UNION SELECT child.id, child.holder FROM made JOIN token_lineage child ON child.parent = made.id
      ) SELECT id, holder FROM made WHERE holder != :actor`,
      { actor },
    );
  }

  private makersOf(token: string): string[] {
    return this.sql.column(
      `WITH RECURSIVE line AS (
        SELECT maker, parent FROM token_lineage WHERE id = ?
        UNION SELECT elder.maker, elder.parent FROM line JOIN token_lineage elder ON elder.id = line.parent
      ) SELECT DISTINCT maker FROM line`,
      token,
    );
  }

  private keep(kind: string, id: string, actors: string[]): void {
    this.sql.run('DELETE FROM belongings WHERE id = ?', id);
    for (const actor of actors) {
      this.sql.run('REPLACE INTO belongings VALUES (?, ?, ?)', id, actor, kind);
      this.publish(actor);
    }
  }
}
