import { on, Projection, ReadModel } from '../event-sourcing/index.js';
import { taskStreams } from '../tasks/index.js';
import { valuesOf } from './thread/source.js';
import type { TaskText } from './thread/sources.js';

/** Tasks are otherwise kept only as states, and the index needs a table that it can follow. */
@Projection({
  name: 'task-texts',
  version: 1,
  tables:
    'CREATE TABLE task_texts (task TEXT NOT NULL, attempt INTEGER NOT NULL, json TEXT NOT NULL, UNIQUE (task, attempt))',
})
export class TaskTexts extends ReadModel {
  readonly reads = [
    on(taskStreams, ({ id, state: task, events, at }) => {
      const save = (attempt: number, said: unknown): void => {
        const text: TaskText = { text: valuesOf(said).join('\n'), at };
        this.sql.run('INSERT OR IGNORE INTO task_texts VALUES (?, ?, ?)', id, attempt, JSON.stringify(text));
      };
      for (const event of events) {
        if (event.type === 'task-submitted') save(0, [event.spec.title, event.spec.prompt]);
        if (event.type !== 'result-accepted') continue;
        const { attempt, summary, detail, error, checks = [] } = event.result;
        const checked = checks.map(({ command, output }) => [command, output]);
        const number = task.attempts.findIndex((one) => one.id === attempt) + 1;
        save(number, [summary, detail, error?.message, checked]);
      }
    }),
  ];
}
