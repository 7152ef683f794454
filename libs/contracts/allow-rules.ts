import { Type, type Static } from '@sinclair/typebox';
import { closed, described, Id, nullable, oneOf, Time } from './chat/primitives.js';

export const AllowScope = oneOf('conversation', 'workspace');
export type AllowScope = Static<typeof AllowScope>;

/** A person's standing answer to every approval of one command or host. */
export const AllowRule = closed({
  id: Id,
  covers: oneOf('command', 'host'),
  text: Type.String({ description: 'The whole command, or the host and port. Only this very text matches.' }),
  workspace: Id,
  conversation: nullable(described(Id, 'Null if it holds in the whole workspace.')),
  by: Type.String(),
  at: Time,
});
export type AllowRule = Static<typeof AllowRule>;
