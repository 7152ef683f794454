import type { Statement } from 'better-sqlite3';
import type { ReadModelDatabase } from '../../../event-sourcing/projections/sql.js';
import type { Mask } from '../../../withholding/domain/mask.js';
import { Source, type Passage, type Row, type Subject } from './source.js';

export class TaskSource extends Source {
  private readonly selectSubject: Statement<[string], Subject>;

  constructor(database: ReadModelDatabase) {
    super(
      'task',
      database,
      "SELECT rowid, task AS subject, attempt AS sequence, json, json ->> '$.at' AS at FROM task_texts",
    );
    this.selectSubject = database.prepare(`
      SELECT folded ->> '$.state.spec.title' AS title, folded ->> '$.state.submitter' AS owner, 0 AS firstShown
      FROM snapshots WHERE stream = 'task-' || ?`);
  }

  passagesOf({ json, sequence }: Row, mask: Mask): Passage[] {
    const { text, at } = JSON.parse(json) as TaskText;
    return [{ sequence, text: mask.text(text), label: sequence === 0 ? 'prompt' : 'result', at }];
  }

  subject(id: string): Subject | undefined {
    return this.selectSubject.get(id);
  }

  linkTo(id: string, { sequence }: Passage): string {
    return `/tasks/${id}${sequence === 0 ? '' : `?attempt=${sequence}`}`;
  }
}

export interface TaskText {
  text: string;
  at: string;
}
