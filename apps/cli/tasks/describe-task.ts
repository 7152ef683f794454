import type { Attempt, Check, Task } from '../../../libs/contracts/tasks/index.js';
import { fields, table } from '../output.js';

export function describeTasks(tasks: Task[]): string {
  if (tasks.length === 0) return 'No tasks.';
  return table(tasks, {
    ID: ({ id }) => id,
    STATE: ({ state }) => state,
    KIND: ({ kind }) => kind,
    ATTEMPTS: ({ fence, maxAttempts }) => `${fence}/${maxAttempts}`,
    SUBMITTER: ({ submitter }) => submitter,
    TITLE: ({ title }) => title,
  });
}

export function describeTask(task: Task): string {
  const heading = fields({
    Task: task.id,
    Title: task.title,
    State: task.state,
    Kind: task.kind,
    Seat: task.seat,
    Workspace: task.workspace,
    Isolation: task.isolation,
    Submitted: `${task.submittedAt} by ${task.submitter}`,
    Retry: task.retryAt,
  });
  return [heading, ...task.attempts.map(describeAttempt), task.result?.detail].filter(Boolean).join('\n\n');
}

function describeAttempt({ id, state, worker, execution, conversation, checks, result }: Attempt): string {
  const heading = fields({
    Attempt: id,
    Status: result?.status ?? state,
    Worker: worker,
    Execution: execution,
    Conversation: conversation,
    Model: result?.model?.observed ?? result?.model?.requested,
    Tokens: result?.usage && `${result.usage.input_tokens} in, ${result.usage.output_tokens} out`,
    Summary: result?.summary,
    Error: result?.error?.message,
  });
  return [heading, ...checks.map(describeCheck)].join('\n');
}

function describeCheck({ command, exit, output }: Check): string {
  if (exit === 0) return `Passed: ${command}`;
  return `Failed with ${exit}: ${command}\n${output?.replace(/^/gm, '  ') ?? ''}`.trimEnd();
}
