import { Type, type Static } from '@sinclair/typebox';
import { closed, Digest, Id, integer, nullable, oneOf } from '../chat/primitives.js';
import { Changes, GitRef, UnsavedWork } from '../checkouts.js';
import { CommandInfo, ReloadOutcome, Seat, Workspace } from '../resources.js';
import { Restoration } from '../review.js';
import { CAPABILITIES } from '../roles.js';
import type { CallsOf, CallTable } from './call-table.js';
import { EffectSchema } from './effects.js';
import { LANDING_CALLS } from './landing-calls.js';

/** The actors who may start work here besides admins, or null for every member. */
const users = nullable(Type.Array(Type.String()));

const SeatOffer = closed({
  ...Seat.properties,
  users,
  engineDigest: Digest,
  configDigest: Digest,
  policyRevision: Id,
  /** Null where a stop could not be proved, so that idleness never causes one. */
  idleStopSeconds: nullable(Type.Number({ minimum: 0 })),
});

const WorkspaceOffer = closed({
  ...Workspace.properties,
  users,
  /** Who of those may land besides admins. Without it, each member. */
  landers: Type.Optional(Type.Array(Id)),
  /** The time limit of each of its checks. */
  checkSeconds: Type.Optional(integer(1)),
  /** Issued in each conversation that starts here. */
  grants: Type.Optional(Type.Array(closed({ actor: Id, capabilities: Type.Array(oneOf(...CAPABILITIES)) }))),
  /** Stands for the folder without naming it. */
  sourceRootRef: Id,
  /** How much longer a start may take when it has a worktree to make and set up. */
  worktreeSeconds: Type.Number({ minimum: 0 }),
});

export const InventorySchema = closed({
  seats: Type.Array(SeatOffer),
  workspaces: Type.Array(WorkspaceOffer),
});

/** Stands for the folder that a conversation's agent works in. */
const CheckoutRef = closed({ conversation: Id, workspace: Id, worktree: Type.Boolean() });

const ChangesOrder = closed({
  ...CheckoutRef.properties,
  from: Id,
  /** Null for the files as they are now. */
  to: nullable(Id),
  /** For the whole change, which leaves out the commits of others that the agent has taken in. */
  whole: Type.Boolean(),
  /** Asks for `binaryPatch`. */
  binary: Type.Boolean(),
  /** Asks for `standing`, and gives the commit that the agent was last on, or that was landed. */
  standing: Type.Optional(closed({ head: nullable(Id), isLanded: Type.Boolean() })),
});

const ChangesAnswer = closed({
  ...Changes.properties,
  /** Holds all the files that are omitted as `binary`. There is none if they are too large, or hold a secret. */
  binaryPatch: Type.Optional(Type.String()),
});

const UndoOrder = closed({
  ...CheckoutRef.properties,
  /** The snapshot that was taken for the undo. */
  present: Id,
  /** Oldest first. For one that is not whole, `after` is the next one's start. */
  turns: Type.Array(closed({ before: Id, after: Id, isWhole: Type.Boolean() })),
});

const CheckOrder = closed({
  id: Id,
  workspace: Id,
  /** The conversation in whose worktree it runs, in place of the workspace's own folder. */
  worktree: Type.Optional(Id),
  /** The conversation whose package caches it uses, if it runs in the workspace's own folder. */
  conversation: Type.Optional(Id),
  /** For `/bin/sh -c`. */
  command: Type.String(),
  timeoutSeconds: integer(1),
});

/** All that a host may hold of some conversations, and of the task that they were for. */
const Remains = closed({
  conversations: Type.Array(
    closed({ ...CheckoutRef.properties, runs: Type.Array(closed({ execution: Id, nativeSession: Id })) }),
  ),
  checks: Type.Array(Id),
});
export type Remains = Static<typeof Remains>;

/** What a server can ask of a host. A call with a row here works remotely, and from every server. */
export const HOST_CALLS = {
  ...LANDING_CALLS,
  inventory: { args: [], answer: InventorySchema },
  /** Applies its decklog.yaml as that is now, or refuses and changes nothing. */
  reload: { args: [], answer: Type.Pick(ReloadOutcome, ['changes', 'awaitingRestart']) },
  /** Takes a seat and a native session. */
  hasNativeSession: { args: [Id, Id], answer: Type.Boolean() },
  /** Runs a task's check, and gives the masked end of its output. Until a restart, a repeat gives the same outcome. */
  runCheck: { args: [CheckOrder], answer: closed({ exit: Type.Integer(), output: Type.String() }) },
  /** Resolves once the check's processes have been ended. If it has not started, it never will. */
  endCheck: { args: [Id], answer: null },
  /** Compares two snapshots, with the seats' secrets masked. */
  readChanges: { args: [ChangesOrder], answer: ChangesAnswer },
  /** Fetches the ref, and refuses one that is unknown. */
  checkRef: { args: [closed({ workspace: Id, ref: GitRef })], answer: null },
  takeSnapshot: { args: [CheckoutRef], answer: closed({ tree: Id, head: Type.Optional(Id) }) },
  /** Gives the snapshot of what it made. Safe to repeat. */
  undoTurns: { args: [UndoOrder], answer: closed({ tree: Id, ...Restoration.properties }) },
  /** Takes a run and its native session. Once the run is over, it gives those that the agent last had. */
  listCommands: { args: [Id, Id], answer: Type.Array(CommandInfo) },
  /** The few paths that best match a text, relative to the agent's folder. */
  findFiles: { args: [CheckoutRef, Type.String()], answer: Type.Array(Type.String()) },
  /** The start of a file as it is now, or nothing. A path with a slash first is from the repository's top. */
  readFile: { args: [CheckoutRef, Type.String()], answer: Type.String() },
  inspectWorktree: { args: [CheckoutRef], answer: UnsavedWork },
  /** Refuses while the worktree has unsaved work or a running agent. Safe to repeat. */
  removeWorktree: { args: [CheckoutRef], answer: null },
  /** Ends what runs, and removes the files whatever work they hold. Safe to repeat. */
  erase: { args: [Remains], answer: null },
} satisfies CallTable;
export type HostCalls = CallsOf<typeof HOST_CALLS>;

/** What the server that the host has joined can ask, which alone gives it effects. */
export const HOLDER_CALLS = {
  ...HOST_CALLS,
  perform: { args: [EffectSchema], answer: null },
} satisfies CallTable;
export interface HolderCalls extends HostCalls {
  /** Takes effects in order for each run, and drops one whose id it has seen. Outcomes come as observations. */
  perform(effect: Static<typeof EffectSchema>): void;
}
