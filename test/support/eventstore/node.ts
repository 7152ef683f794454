import type { Metadata, ServerWritableStream } from '@grpc/grpc-js';
import type { Ending, Failure, Faults } from './faults.js';
import type { Append, Store, Written } from './store.js';

/** What a call's handler knows of the cluster member that it runs on. */
export interface Node {
  store: Store;
  faults: Faults;
  /** Every append that reached any member, stored or not. */
  appends: Append[];
  openCalls: Set<ServerWritableStream<unknown, unknown>>;
  /** A hung member accepts calls and answers none. */
  isHung(): boolean;
  /** The refusal for a call that requires the leader, if this member is not it. */
  redirect(metadata: Metadata): Failure | undefined;
  /** Followers lag as badly as they can: they get nothing after the last election. */
  hasReplicated(event: Written): boolean;
}

export function endCall(call: ServerWritableStream<unknown, unknown>, ending: Ending): void {
  if (ending === 'clean-end') call.end();
  else if (ending !== 'silence') call.emit('error', ending);
}
