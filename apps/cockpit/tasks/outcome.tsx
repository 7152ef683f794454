import { useCallback, useState, type ReactNode } from 'react';
import { factsOf, spentInWords, type Task } from '../../../libs/client/index.js';
import { Facts } from '../ui/facts.js';
import { Button } from '../ui/button.js';
import { client } from '../api/client.js';
import { useAnswer } from '../api/use-answer.js';
import { FileCard } from '../changes/file-card.js';
import { Loaded } from '../ui/states.js';

/** What a task has cost and changed. Its diff needs no grant on its conversation. */
export function Outcome({ task }: { task: Task }): ReactNode {
  const [isShown, setShown] = useState(false);
  const { size, landing, marks } = factsOf(task);
  const detail = task.landing?.state === 'held' ? null : task.landing?.detail;
  if (task.attempts.length === 0) return null;
  return (
    <section>
      <h2>Outcome</h2>
      <div className="card attempt">
        <Facts
          of={{
            Cost: spentInWords(task.spent, task.budget),
            Change: size,
            Note: marks && <span data-tone="warning">{marks}</span>,
            Landing:
              detail && /^https?:\/\/\S+$/.test(detail) ? (
                <a href={detail} rel="noreferrer">
                  {landing}
                </a>
              ) : (
                landing && [landing, detail].filter(Boolean).join(': ')
              ),
          }}
        />
        {Boolean(task.change?.files) && (
          <div className="button-row">
            <Button onPress={() => setShown(!isShown)}>{isShown ? 'Hide the diff' : 'Show the diff'}</Button>
          </div>
        )}
      </div>
      {isShown && <TaskDiff task={task} />}
    </section>
  );
}

function TaskDiff({ task: { id, change } }: { task: Task }): ReactNode {
  const diff = useAnswer(
    useCallback(() => client.getTaskChanges(id), [id]),
    JSON.stringify(change),
  );
  return (
    <Loaded from={diff}>
      {({ files }) =>
        files.map((file) => <FileCard key={file.path} file={file} startsOpen={files.length <= 10} />)
      }
    </Loaded>
  );
}
