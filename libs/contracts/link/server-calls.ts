import { Type, type Static } from '@sinclair/typebox';
import { closed, Id, integer, label } from '../chat/primitives.js';
import type { RunAddress } from '../host-link.js';
import type { CallTable } from './call-table.js';
import { InventorySchema } from './host-calls.js';

export const HOST_LINK_PATH = 'ws/host';
/** Raise it when either end could no longer understand the other's last release. */
export const HOST_LINK_VERSION = 1;
/** A tool's arguments can be as long as a harness's line, 64 MiB, and are escaped once more here. */
export const MAX_LINK_FRAME_BYTES = 160 * 1024 * 1024;

const Uuid = Type.String({ format: 'uuid', maxLength: 36 });
export const Introduction = closed({
  id: Uuid,
  incarnation: Uuid,
  name: label(255),
  inventory: InventorySchema,
});
export type Introduction = Static<typeof Introduction>;

/** What a host on another machine can ask of its server, in the order of use. */
export interface ServerCalls {
  /** The introduction is validated only once the version is known to fit. Answers with the new epoch. */
  join(version: number, introduction: unknown): Promise<number>;
  /** Resolves once they are in the log, with the reasons why any were not valid. Those hold up no others. */
  observe(observations: unknown[]): Promise<string[]>;
  /** The backlog has been stored. Answers with those of the executions that the log says are over. */
  resume(running: RunAddress[]): Promise<string[]>;
  /** In base64. */
  readAttachment(blob: string): Promise<string>;
  /** Resolves once every run on the host has been force-stopped. */
  leave(): Promise<void>;
}

export const SERVER_CALLS: CallTable<ServerCalls> = {
  join: { args: [integer(1), Type.Unknown()], answer: integer(1) },
  observe: { args: [Type.Array(Type.Unknown())], answer: Type.Array(Type.String()) },
  resume: { args: [Type.Array(closed({ conversation: Id, execution: Id }))], answer: Type.Array(Id) },
  readAttachment: { args: [Id], answer: Type.String() },
  leave: { args: [], answer: null },
};
