import { Type, type Static } from '@sinclair/typebox';
import { closed, nullable, oneOf, Time } from './chat/primitives.js';
import { NEXT_STEP_LABELS, STATUS_LABELS, type NextStep, type StatusState } from './status-labels.js';

/** What is happening to a conversation, a task or an execution. Clients show it, and work out none of their own. */
export const Status = closed({
  state: oneOf(...(Object.keys(STATUS_LABELS) as StatusState[])),
  label: Type.String({ description: 'The state in words.' }),
  reason: nullable(Type.String({ description: 'Why, in a sentence or two. Its wording may change.' })),
  since: Time,
  next: Type.Array(oneOf(...(Object.keys(NEXT_STEP_LABELS) as NextStep[])), {
    description: 'What can be done next, the likeliest first.',
  }),
});
export type Status = Static<typeof Status>;

export function status(
  state: StatusState,
  since: string,
  reason: string | null,
  ...next: NextStep[]
): Status {
  return { state, label: STATUS_LABELS[state], reason, since, next };
}
