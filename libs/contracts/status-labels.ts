// Apart from the schema, so that the command and the cockpit can use the words without loading TypeBox.

/** The states of conversations, tasks and executions, in the words that people read everywhere. */
export const STATUS_LABELS = {
  queued: 'Queued',
  working: 'Working',
  'needs-you': 'Needs you',
  idle: 'Idle',
  stopping: 'Stopping',
  stopped: 'Stopped',
  uncertain: 'Uncertain',
  finished: 'Finished',
  failed: 'Failed',
  cancelled: 'Cancelled',
} as const;
export type StatusState = keyof typeof STATUS_LABELS;

/** What can be done next. */
export const NEXT_STEP_LABELS = {
  'answer-approval': 'Answer the approval',
  'answer-question': 'Answer the agent',
  'open-conversation': 'Open the conversation',
  'read-result': 'Read the result',
  'read-log': 'Read the log',
  retry: 'Retry',
  review: 'Review the change',
  'submit-again': 'Submit it again',
  cancel: 'Cancel',
  send: 'Send a prompt',
  'try-again': 'Try again',
  'raise-budget': 'Raise the budget',
  'hand-over': 'Hand it to the agent',
  'finish-edit': 'Finish the edit',
  compact: 'Compact the context',
  interrupt: 'Interrupt',
  'force-stop': 'Force-stop',
  attest: 'Attest that it has stopped',
  resume: 'Resume',
  continue: 'Continue it here',
  restore: 'Restore',
} as const;
export type NextStep = keyof typeof NEXT_STEP_LABELS;

/** The states of a tool call. */
export const CALL_LABELS = {
  queued: 'Queued',
  waiting: 'Waiting for approval',
  asking: 'Waiting for an answer',
  running: 'Running',
  background: 'In the background',
  done: 'Done',
  failed: 'Failed',
  blocked: 'Blocked by the sandbox',
  denied: 'Denied',
  'never-started': 'Never started',
  'cut-off': 'Cut off',
} as const;
export type CallState = keyof typeof CALL_LABELS;

/** Tasks, their results, executions and the inbox each have their own values on the wire. */
const SAME_AS: Partial<Record<string, StatusState>> = {
  running: 'working',
  approval: 'needs-you',
  question: 'needs-you',
  cancelling: 'stopping',
  completed: 'finished',
  succeeded: 'finished',
  refused: 'failed',
  incomplete: 'failed',
  timed_out: 'failed',
  provider_error: 'failed',
  invalid_output: 'failed',
  lapsed: 'failed',
  resumed: 'stopped',
};

/** The state that a `state`, a result's `status` or an inbox item's `kind` stands for, if it stands for one. */
export function statusStateOf(value: string): StatusState | undefined {
  if (Object.hasOwn(STATUS_LABELS, value)) return value as StatusState;
  return Object.hasOwn(SAME_AS, value) ? SAME_AS[value] : undefined;
}

/** The same in words. Any other value, such as the outcome `exit 1` in the audit log, is given back as it is. */
export function statusLabelOf(value: string): string {
  const state = statusStateOf(value);
  return state ? STATUS_LABELS[state] : value;
}
