import type { Statement } from 'better-sqlite3';
import type { ReadModelDatabase, ReadModelSchema } from '../../event-sourcing/index.js';
import type { TaskStep } from '../../tasks/index.js';
import { valuesOf } from './source.js';

export const searchSchema: ReadModelSchema = {
  name: 'search',
  version: 1,
  sql: 'CREATE TABLE task_texts (task TEXT NOT NULL, attempt INTEGER NOT NULL, json TEXT NOT NULL, UNIQUE (task, attempt));',
};

export interface TaskText {
  text: string;
  at: string;
}

/** Tasks are otherwise kept only as states, and the index needs a table that it can follow. */
export class TaskTexts {
  private readonly insert: Statement<[string, number, string]>;

  constructor(database: ReadModelDatabase) {
    this.insert = database.prepare('INSERT OR IGNORE INTO task_texts VALUES (?, ?, ?)');
  }

  record({ task, events, at }: TaskStep): void {
    const save = (attempt: number, said: unknown): void => {
      const text: TaskText = { text: valuesOf(said).join('\n'), at };
      this.insert.run(task.id, attempt, JSON.stringify(text));
    };
    for (const event of events) {
      if (event.type === 'task-submitted') save(0, [event.spec.title, event.spec.prompt]);
      if (event.type !== 'result-accepted') continue;
      const { attempt, summary, detail, error, checks = [] } = event.result;
      const checked = checks.map(({ command, output }) => [command, output]);
      save(task.attempts.findIndex(({ id }) => id === attempt) + 1, [
        summary,
        detail,
        error?.message,
        checked,
      ]);
    }
  }
}
