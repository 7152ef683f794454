import {
  REASONS,
  type CommandOf,
  type Connection,
  type Grant,
  type Operation,
  type ReasonCode,
} from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Placement } from '../../../hosts/index.js';
import type { Conversation } from './conversation.js';
import type { TextToStore } from './stored-text.js';

/** What a decider cannot find out by itself, fetched for the one operation that needs it. */
export interface Lookups {
  /** The socket has asked for its prompts to be taken as commands. */
  asCommand?: boolean;
  /** `create-draft`, `update-draft`: the form in which its text is stored, given what the blobs already hold. */
  text?: TextToStore;
  /** `complete-upload`: the digest of the bytes received. */
  receivedDigest?: string;
  /** `recover`: absent when the seat or workspace is not ready. */
  recovery?: { placement: Placement; nativeSessionExists: boolean; snapshotDigest: string };
}

/** A request that has passed the guards that all operations share. Its id is that of its `request` record. */
export interface Admitted<O extends Operation = Operation> extends CommandContext {
  command: CommandOf<O>;
  connection: Connection;
  grant: Grant;
  lookups: Lookups;
}

export class Refusal extends Error {
  override readonly name = 'Refusal';

  constructor(readonly reason: ReasonCode) {
    super(REASONS[reason]);
  }
}

/** The request whose decision is being applied. */
export function admittedRequest({ request }: Conversation): NonNullable<Conversation['request']> {
  if (!request) throw new Error('No request was admitted in this decision.');
  return request;
}
