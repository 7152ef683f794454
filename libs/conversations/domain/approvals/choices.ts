import type { ApprovalChoice } from '../../../contracts/index.js';
import type { Question } from './approval-events.js';

const MAX_PERMISSION_CHANGES = 30;
const MAX_LABEL_CHARACTERS = 500;

export function unsupportedReasonOf({ dialogForm }: Question): string | null {
  return dialogForm === 'permission' ? null : 'dialog-unsupported';
}

export function choicesFor(question: Question): ApprovalChoice[] {
  const unsupported = unsupportedReasonOf(question);
  return [
    choice(
      'allow',
      'Allow once',
      'allow-once',
      unsupported ?? (question.complete ? null : 'intent-incomplete'),
    ),
    choice('deny', 'Deny', 'deny', unsupported),
    ...question.permissionChanges.slice(0, MAX_PERMISSION_CHANGES).map((label, index) => {
      const shown = Array.from(label).slice(0, MAX_LABEL_CHARACTERS).join('') || 'Change permissions';
      return choice(`permission-change-${index + 1}`, shown, 'permission-change', 'changes-permissions');
    }),
  ];
}

function choice(
  id: string,
  label: string,
  effect: ApprovalChoice['effect'],
  disabledReason: string | null,
): ApprovalChoice {
  return {
    id,
    label,
    nativeChoice: id,
    effect,
    enabled: disabledReason === null,
    disabledReason,
    cancelSafety: 'not-cancel',
    mappingEvidence: null,
  };
}
