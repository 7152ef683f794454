import { conversationStreams } from '../../conversations/index.js';
import type { Position } from '../../event-log/index.js';
import { on, Projection, ReadModel } from '../../event-sourcing/index.js';

export interface LandedCommit {
  id: string;
  stream: string;
  /** The commit that the landing made. `id` may be one that it brought in, or the forge's merge of it. */
  made: string;
  /** Of the decision that finished the landing. */
  position: Position;
}

/** Which landing each commit came by. It only finds the stream, which then has to prove that. */
@Projection({
  name: 'landed-commits',
  version: 1,
  tables: `
    CREATE TABLE landed_commits (
      id TEXT NOT NULL, stream TEXT NOT NULL, made TEXT NOT NULL, position INTEGER, PRIMARY KEY (id, stream, made)
    ) WITHOUT ROWID;
    CREATE INDEX landed_commits_by_landing ON landed_commits (stream, made);`,
})
export class LandedCommits extends ReadModel {
  readonly reads = [
    on(conversationStreams, ({ events, after: { proposed }, last: { stream, position } }) => {
      const add = (id: string, made: string, at: Position | null): void =>
        void this.sql.run('INSERT OR IGNORE INTO landed_commits VALUES (?, ?, ?, ?)', id, stream, made, at);
      for (const event of events) {
        if (event.type === 'landing-prepared')
          for (const id of [event.commit, ...event.brings]) add(id, event.commit, null);
        else if (event.type === 'landing-finished')
          this.sql.run(
            'UPDATE landed_commits SET position = ? WHERE stream = ? AND made = ?',
            position,
            stream,
            event.commit,
          );
        else if (event.type === 'pull-request-seen' && event.pullRequest.mergeCommit && proposed)
          add(event.pullRequest.mergeCommit, proposed.commit, position);
      }
    }),
  ];

  /** Each commit whose id starts so, with the landing that made it, or else the first that brought it in. */
  startingWith(start: string): LandedCommit[] {
    const select = `SELECT * FROM landed_commits WHERE id >= @start AND id < @start || '~' AND position IS NOT NULL
      ORDER BY id = made, position DESC`;
    return [...new Map(this.sql.all<LandedCommit>(select, { start }).map((row) => [row.id, row])).values()];
  }
}
