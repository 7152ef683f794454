import type { Role } from '../../../libs/contracts/index.js';
import type { Metadata } from '../../../libs/event-sourcing/index.js';
import type { Outlet } from './outlet.js';

/** The other end of an authenticated socket. */
export interface Peer {
  actor: string;
  role: Role;
  outlet: Outlet;
  /** For the frame being handled. `causation` is the client's own id for it, where it gave one. */
  metadata(causation?: string): Metadata;
  /** Closes the socket over a feed that cannot go on. The client then reconnects and resumes. */
  fail(error: unknown): void;
}
