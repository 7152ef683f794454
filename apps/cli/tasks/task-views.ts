import { spentInWords, sumOfSpent } from '../../../libs/contracts/budget-words.js';
import type { StatusState } from '../../../libs/contracts/index.js';
import { statusLabelOf } from '../../../libs/contracts/status-labels.js';
import { factsOf } from '../../../libs/contracts/tasks/task-words.js';
import { Attempt, RoundCheck, Task } from '../../../libs/contracts/tasks/task.js';
import { ago, counted, fields, table } from '../terminal/output.js';

export function describeTasks(tasks: Task[]): string {
  if (tasks.length === 0) return 'No tasks.';
  return table(tasks, {
    ID: 'id',
    STATUS: ({ status }) => status.label,
    SINCE: ({ status }) => ago(status.since),
    KIND: 'kind',
    ATTEMPTS: ({ fence, lastFence }) => `${fence}/${lastFence}`,
    COST: (task) => factsOf(task).cost,
    CHANGE: (task) => factsOf(task).size,
    LANDING: (task) => factsOf(task).landing,
    SUBMITTER: 'submitter',
    TITLE: 'title',
    REASON: reasonOf,
  });
}

function reasonOf(task: Task): string | null {
  const { marks } = factsOf(task);
  const isTold = task.landing?.state === 'held';
  return [task.status.reason, marks && !isTold && `Note: ${marks}.`].filter(Boolean).join(' ') || null;
}

/** What needs a person comes first. */
export function describeNight(tasks: Task[], since: string): string {
  const start = new Date(since).toLocaleString('sv', { dateStyle: 'short', timeStyle: 'short' });
  if (tasks.length === 0) return `No tasks since ${start}.`;
  const order: StatusState[] = [
    'needs-you',
    'uncertain',
    'failed',
    'finished',
    'cancelled',
    'working',
    'stopping',
    'queued',
  ];
  const groups = order.map((state) => tasks.filter(({ status }) => status.state === state));
  const counts = groups.flatMap(({ 0: first, length }) => (first ? `${first.status.label} ${length}` : []));
  const landed = tasks.filter(({ landing }) => landing?.state === 'landed').length;
  const cost = spentInWords(sumOfSpent(tasks.map(({ spent }) => spent)), null);
  const entries = groups.flat().map((task) => {
    const { cost, size, landing } = factsOf(task);
    const words = task.result?.error?.message ?? task.result?.summary;
    const lines = [
      [task.status.label, cost, size, landing].filter(Boolean).join(' · '),
      reasonOf(task),
      words,
      task.landing?.state !== 'held' && task.landing?.detail,
    ];
    return [`${task.id}  ${task.title}`, ...lines.flatMap((line) => (line ? `  ${line}` : []))].join('\n');
  });
  return [
    `${counted(tasks.length, 'task')} since ${start}, for ${cost}: ${counts.join(', ')}. Landed ${landed}.`,
    ...entries,
  ].join('\n\n');
}

export function describeTask(task: Task): string {
  const { size, landing, marks } = factsOf(task);
  const heading = fields({
    Task: task.id,
    Title: task.title,
    Status: `${task.status.label}, ${ago(task.status.since)}`,
    Reason: task.status.reason,
    Cost: spentInWords(task.spent, task.budget),
    Change: size,
    Note: marks,
    Landing: landing && [landing, task.landing?.detail].filter(Boolean).join(': '),
    After: task.after.join(', ') || null,
    Kind: task.kind,
    Seat: task.seat,
    Workspace: task.workspace,
    Isolation: task.isolation,
    From: task.ref,
    Submitted: `${task.submittedAt} by ${task.submitter}`,
    Retry: task.retryAt,
  });
  return [heading, ...task.attempts.map(describeAttempt), task.result?.detail].filter(Boolean).join('\n\n');
}

function describeAttempt({ id, state, worker, execution, conversation, checks, result }: Attempt): string {
  const heading = fields({
    Attempt: id,
    Status: statusLabelOf(result?.status ?? state),
    Worker: worker,
    Execution: execution,
    Conversation: conversation,
    Model: result?.model?.observed ?? result?.model?.requested,
    Tokens: result?.usage && `${result.usage.input_tokens} in, ${result.usage.output_tokens} out`,
    Summary: result?.summary,
    Error: result?.error?.message,
  });
  return [heading, ...checks.map((check) => describeCheck(check, checks.at(-1)?.round ?? 1))].join('\n');
}

/** Only the last round counts, so only its output is shown. */
function describeCheck({ command, exit, output, round }: RoundCheck, last: number): string {
  const line = `${last > 1 ? `Round ${round}: ` : ''}${exit === 0 ? 'Passed' : `Failed with ${exit}`}: ${command}`;
  return exit === 0 || round < last ? line : `${line}\n${output?.replace(/^/gm, '  ') ?? ''}`.trimEnd();
}
