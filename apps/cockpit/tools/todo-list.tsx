import { Circle, CircleCheck, CircleDot } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Todo } from '../../../libs/client/index.js';

export function TodoList({ todos }: { todos: Todo[] }): ReactNode {
  return (
    <ul className="card todos" aria-label="To do">
      {todos.map(({ content, status }, index) => (
        <li key={index} data-status={status}>
          {iconOf(status)}
          <span dir="auto">{content}</span>
        </li>
      ))}
    </ul>
  );
}

function iconOf(status: Todo['status']): ReactNode {
  if (status === 'completed') return <CircleCheck role="img" aria-label="Done" />;
  return status === 'in_progress' ? (
    <CircleDot role="img" aria-label="Under way" />
  ) : (
    <Circle role="img" aria-label="Not begun" />
  );
}
