import { Type } from '@sinclair/typebox';
import { closed, Id, integer, label } from '../chat/primitives.js';
import type { CallsOf, CallTable } from './call-table.js';
import { RunAddressSchema } from './effects.js';
import { InventorySchema } from './host-calls.js';

export const HOST_LINK_PATH = 'ws/host';
/** Raise it when either end could no longer understand the other's last release. */
export const HOST_LINK_VERSION = 2;
/** A tool's arguments can be as long as a harness's line, 64 MiB, and are escaped once more here. */
export const MAX_LINK_FRAME_BYTES = 160 * 1024 * 1024;

const Uuid = Type.String({ format: 'uuid', maxLength: 36 });
export const Introduction = closed({
  id: Uuid,
  incarnation: Uuid,
  name: label(255),
  inventory: InventorySchema,
});

/** What a host on another machine can ask of its server, in the order of use. */
export const SERVER_CALLS = {
  /** Takes the version and an introduction, which is validated only if the version fits. Answers with the new epoch. */
  join: { args: [integer(1), Type.Unknown()], answer: integer(1) },
  /** Resolves once they are in the log, with the reasons why any were not valid. Those hold up no others. */
  observe: { args: [Type.Array(Type.Unknown())], answer: Type.Array(Type.String()) },
  /** The backlog has been stored. Answers with those of the live runs that the log says are over. */
  resume: { args: [Type.Array(RunAddressSchema)], answer: Type.Array(Id) },
  /** Takes a blob's name, and answers in base64. */
  readAttachment: { args: [Id], answer: Type.String() },
  /** Resolves once every run on the host has been force-stopped. */
  leave: { args: [], answer: null },
} satisfies CallTable;
export type ServerCalls = CallsOf<typeof SERVER_CALLS>;
