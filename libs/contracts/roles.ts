// Apart from the schemas, so that the command and the cockpit can use them without loading TypeBox.

export const ROLES = ['admin', 'member', 'guest', 'auditor', 'service', 'host'] as const;
export type Role = (typeof ROLES)[number];
export const PERSON_ROLES = ['admin', 'member', 'guest', 'auditor'] as const;

/** What a token can be narrowed to. */
export const TOKEN_SCOPES = ['tasks', 'no-approve'] as const;
export type TokenScope = (typeof TOKEN_SCOPES)[number];

export const ADMINS: readonly Role[] = ['admin'];
export const MEMBERS: readonly Role[] = ['admin', 'member'];
/** Those who can hold a grant. What they may do in a conversation is for the grant alone to say. */
export const GRANTEES: readonly Role[] = ['admin', 'member', 'guest', 'service'];
export const AUDITORS: readonly Role[] = ['admin', 'auditor'];
/** Those who can sign a browser in. */
export const ALL_BUT_HOSTS: readonly Role[] = [...GRANTEES, 'auditor'];
/** Those who report executions and read tasks. A worker can claim any task, so nothing is gained by hiding one from it. */
export const MEMBERS_AND_SERVICES: readonly Role[] = ['admin', 'member', 'service'];
export const ADMINS_AND_SERVICES: readonly Role[] = ['admin', 'service'];

/** False for a worker, a script or a host. */
export function isPerson({ role }: { role: Role }): boolean {
  return PERSON_ROLES.some((one) => one === role);
}

/** What a grant can allow in a conversation. */
export const CAPABILITIES = [
  'observe',
  'send',
  'take-control',
  'approve',
  'interrupt',
  'force-stop',
  'recover',
  'recover-control',
  'draft',
  'upload',
  'confirm',
] as const;
export type Capability = (typeof CAPABILITIES)[number];

/** Takes `viewer`, `operator`, or a list of capabilities that includes `observe`. */
export function capabilitiesOf(role: unknown): Capability[] | undefined {
  const given: unknown = role === 'viewer' ? ['observe'] : role === 'operator' ? CAPABILITIES : role;
  if (!Array.isArray(given) || !given.includes('observe')) return undefined;
  const wanted = [...new Set(given as Capability[])];
  return wanted.every((one) => CAPABILITIES.includes(one)) ? wanted : undefined;
}
