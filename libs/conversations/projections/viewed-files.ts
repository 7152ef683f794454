import { on, Projection, ReadModel } from '../../event-sourcing/index.js';
import { conversationStreams } from '../domain/decider.js';

/** The changed files that each person has ticked off. A file that changes again has another fingerprint. */
@Projection({
  name: 'viewed-files',
  version: 1,
  tables: `CREATE TABLE viewed_files (
    conversation TEXT, actor TEXT, fingerprint TEXT, PRIMARY KEY (conversation, actor, fingerprint)
  ) WITHOUT ROWID;`,
})
export class ViewedFiles extends ReadModel {
  readonly reads = [
    on(conversationStreams, ({ id, events }) => {
      for (const event of events) {
        if (event.type !== 'file-viewed') continue;
        const sql = event.viewed
          ? 'REPLACE INTO viewed_files VALUES (?, ?, ?)'
          : 'DELETE FROM viewed_files WHERE conversation = ? AND actor = ? AND fingerprint = ?';
        this.sql.run(sql, id, event.by, event.fingerprint);
      }
    }),
  ];

  of(conversation: string, actor: string): string[] {
    const sql = 'SELECT fingerprint FROM viewed_files WHERE conversation = ? AND actor = ?';
    return this.sql.column(sql, conversation, actor);
  }
}
