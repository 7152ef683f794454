import { Type } from '@sinclair/typebox';
import { CAPABILITIES } from '../chat/control.js';
import { closed, Digest, Id, integer, nullable, oneOf } from '../chat/primitives.js';
import { Changes, UnsavedWork } from '../checkouts.js';
import type { ChangesOrder, CheckOrder, CheckOutcome, Host, Inventory } from '../host-link.js';
import { Seat, Workspace } from '../resources.js';
import type { CallTable } from './call-table.js';
import { EffectSchema } from './effects.js';
import { mirror } from './mirror.js';

/** What a server can ask of a host, wherever that is. */
export type HostCalls = Omit<Host, 'id' | 'incarnation' | 'connect' | 'close' | 'perform'>;
/** What the server of its epoch can, which alone gives it effects. */
export type HolderCalls = HostCalls & Pick<Host, 'perform'>;

const checkout = { conversation: Id, workspace: Id, worktree: Type.Boolean() };
const users = nullable(Type.Array(Type.String()));

export const InventorySchema = mirror<Inventory>()(
  closed({
    seats: Type.Array(
      closed({
        ...Seat.properties,
        users,
        engineDigest: Digest,
        configDigest: Digest,
        policyRevision: Id,
        idleStopSeconds: nullable(Type.Number({ minimum: 0 })),
      }),
    ),
    workspaces: Type.Array(
      closed({
        ...Workspace.properties,
        users,
        grants: Type.Optional(
          Type.Array(closed({ actor: Id, capabilities: Type.Array(oneOf(...CAPABILITIES)) })),
        ),
        sourceRootRef: Id,
        worktreeSeconds: Type.Number({ minimum: 0 }),
      }),
    ),
  }),
);

/** A method that is added to `Host` needs a row here, and then works remotely and from every server. */
export const HOST_CALLS: CallTable<HostCalls> = {
  inventory: { args: [], answer: InventorySchema },
  hasNativeSession: { args: [Id, Id], answer: Type.Boolean() },
  runCheck: {
    args: [
      mirror<CheckOrder>()(
        closed({
          id: Id,
          workspace: Id,
          worktree: Type.Optional(Id),
          command: Type.String(),
          timeoutSeconds: integer(1),
        }),
      ),
    ],
    answer: mirror<CheckOutcome>()(closed({ exit: Type.Integer(), output: Type.String() })),
  },
  endCheck: { args: [Id], answer: null },
  readChanges: {
    args: [
      mirror<ChangesOrder>()(
        closed({ ...checkout, from: Id, to: nullable(Id), whole: Type.Boolean(), binary: Type.Boolean() }),
      ),
    ],
    answer: closed({ ...Changes.properties, binaryPatch: Type.Optional(Type.String()) }),
  },
  inspectWorktree: { args: [closed(checkout)], answer: UnsavedWork },
  removeWorktree: { args: [closed(checkout)], answer: null },
};

export const HOLDER_CALLS: CallTable<HolderCalls> = {
  ...HOST_CALLS,
  perform: { args: [EffectSchema], answer: null },
};
