// Apart from the schemas, so that the command and the cockpit can list them without loading TypeBox.
export const AUDIT_ACTIONS = [
  'prompt',
  'approved',
  'denied',
  'unanswered',
  'takeover',
  'policy-switched',
  'grant-issued',
  'grant-ended',
  'stop',
  'attestation',
  'resume',
  'refusal',
  'conversation',
  'task',
  'check',
  'cancel',
  'actor',
  'token',
  'withholding',
  'read',
] as const;
export type AuditAction = (typeof AUDIT_ACTIONS)[number];
