import type { Approval } from './chat/approvals.js';
import type { Capability } from './chat/control.js';
import type { ContentBlock, MessageRole } from './chat/history.js';
import type { CohortMember } from './chat/stops.js';
import type { Changes, UnsavedWork } from './checkouts.js';
import type { PolicyMode, Seat, Usage, Workspace } from './resources.js';

/**
 * All that a server knows of a host, whether that is built in or on another machine. Everything that
 * crosses this link is plain data, and none of it is a path or a credential.
 */
export interface Host {
  /** The same for the life of the host's data folder. */
  readonly id: string;
  /** New at each start. A run does not outlive the incarnation that started it. */
  readonly incarnation: string;
  connect(server: HostServer): void;
  inventory(): Promise<Inventory>;
  hasNativeSession(seat: string, nativeSession: string): Promise<boolean>;
  /** Takes effects in order for each execution, and drops one whose id it has seen. Outcomes come as observations. */
  perform(effect: Effect): void;
  /** Runs a task's check to its end. An order that this incarnation has seen gives the same outcome again. */
  runCheck(order: CheckOrder): Promise<CheckOutcome>;
  /** Resolves once the check's processes have been ended. If it has not started, it never will. */
  endCheck(id: string): Promise<void>;
  /** Compares two snapshots, with the seats' secrets masked. */
  readChanges(order: ChangesOrder): Promise<ChangesAnswer>;
  inspectWorktree(checkout: CheckoutRef): Promise<UnsavedWork>;
  /** Refuses while the worktree has unsaved work or a running agent. Safe to repeat. */
  removeWorktree(checkout: CheckoutRef): Promise<void>;
  /** Ends every process that the host started, and resolves once its last observation is acknowledged. */
  close(): Promise<void>;
}

export interface HostServer {
  /**
   * Resolves once the observation is in the log. Several may be in flight: the server stores those of
   * one execution in the order of the calls, and waits out an outage of the log itself.
   */
  observe(observation: NumberedObservation): Promise<void>;
  readAttachment(attachment: Attachment): AsyncIterable<Uint8Array>;
}

/** Stands for the folder that a conversation's agent works in. */
export interface CheckoutRef {
  conversation: string;
  workspace: string;
  worktree: boolean;
}

export interface ChangesOrder extends CheckoutRef {
  from: string;
  /** Null for the files as they are now. */
  to: string | null;
  /** For the whole change, which leaves out the commits of others that the agent has taken in. */
  whole: boolean;
  /** Asks for `binaryPatch`. */
  binary: boolean;
}

export interface ChangesAnswer extends Changes {
  /** Holds all the files that are omitted as `binary`. There is none if they are too large, or hold a secret. */
  binaryPatch?: string;
}

export interface CheckOrder {
  id: string;
  workspace: string;
  /** The conversation in whose worktree it runs, in place of the workspace's own folder. */
  worktree?: string;
  /** For `/bin/sh -c`. */
  command: string;
  timeoutSeconds: number;
}

export interface CheckOutcome {
  exit: number;
  /** The end of what it printed, masked and fit for a result. */
  output: string;
}

export interface Inventory {
  seats: SeatOffer[];
  workspaces: WorkspaceOffer[];
}

export interface SeatOffer extends Seat {
  /** The actors who may start work here besides admins, or null for every member. */
  users: string[] | null;
  engineDigest: string;
  configDigest: string;
  policyRevision: string;
  /** Null where a stop could not be proved, so that idleness never causes one. */
  idleStopSeconds: number | null;
}

export interface DefaultGrant {
  actor: string;
  capabilities: Capability[];
}

export interface WorkspaceOffer extends Workspace {
  users: string[] | null;
  /** Issued in each conversation that starts here. */
  grants?: DefaultGrant[];
  /** Stands for the folder without naming it. */
  sourceRootRef: string;
  /** How much longer a start may take when it has a worktree to make and set up. */
  worktreeSeconds: number;
}

export interface Attachment {
  upload: string;
  blob: string;
  filename: string;
  mimeType: string;
  size: number;
  digest: string;
}

export interface RunAddress {
  conversation: string;
  execution: string;
}

export type Effect = RunAddress & { id: string } & EffectBody;

export type StartEffect = Extract<Effect, { type: 'start' }>;

export type EffectBody =
  | {
      type: 'start';
      seat: string;
      workspace: string;
      /** The conversation's worktree is made and set up if need be, and is otherwise reused. */
      worktree?: boolean;
      /** A UUID. With `resume`, a session that is missing fails the start. */
      nativeSession: string;
      resume: boolean;
      /** An imported history, as gzipped rows, which the host first makes into the session to resume. */
      history?: Attachment;
      cohortRef: string;
      /** The host refuses to spawn after this time, or after a force-stop of the same execution. */
      notAfter: string;
    }
  | { type: 'prompt'; item: string; nativeRequest: string; text: string; attachments: Attachment[] }
  | { type: 'answer'; nativeRequest: string; allow: boolean; reason: string }
  /** Given only between turns. An interrupt ends it. */
  | { type: 'compact'; compaction: string }
  | { type: 'interrupt'; stop: string }
  /** Asks for proof that the harness holds no input of its own. The running turn goes on. */
  | { type: 'reconcile'; stop: string }
  /** The one effect that a later incarnation also takes, since processes can outlive a host. */
  | { type: 'force-stop'; stop: string; cohortRef: string };

export interface NumberedObservation extends RunAddress {
  incarnation: string;
  /** Rises by one for each observation of an execution by one incarnation, from 1. */
  number: number;
  observation: Observation;
}

export type Observation =
  | RunObservation
  | TurnObservation
  | MessageObservation
  | GateObservation
  | StopObservation
  | CheckoutObservation;

export type RunObservation =
  | { type: 'harness-ready' }
  /** It failed to start, or ended without being told to. `problem` names the cause and the remedy. */
  | { type: 'harness-lost'; problem: string }
  | { type: 'usage-measured'; model: string; usage: Usage }
  /** Follows the message that holds the summary. `problem` is null if there is one. */
  | { type: 'compaction-ended'; compaction: string; problem: string | null }
  | { type: 'native-entries-found'; entries: { minted: string; native: string }[] };

export type TurnObservation =
  | { type: 'attachments-delivered'; item: string }
  /** The prompt certainly did not reach the model. */
  | { type: 'prompt-refused'; item: string; problem: string }
  | { type: 'prompt-acknowledged'; item: string }
  | { type: 'turn-started'; item: string }
  | { type: 'turn-settled'; item: string; outcome: 'finished' | 'model-error' | 'interrupted' };

/** The snapshot after a turn comes before its `turn-settled`. It may follow the end of a run that is stopped or lost. */
export type CheckoutObservation =
  | { type: 'worktree-opened'; branch: string }
  | { type: 'snapshot-taken'; item: string; edge: 'before' | 'after'; tree: string }
  | { type: 'snapshot-failed'; item: string; edge: 'before' | 'after'; problem: string };

export type ToolOutcome = 'completed' | 'not-started' | 'uncertain';

/**
 * Message and call ids are the host's own: they fit the contract's pattern, have at most 100 characters
 * and never repeat in a conversation. Text comes in pieces of at most `MAX_PART_CODE_UNITS`.
 */
export type MessageObservation =
  | { type: 'message-started'; message: string; role: MessageRole }
  | { type: 'text-streamed'; message: string; block: number; kind: 'text' | 'thinking'; text: string }
  /** Opens the `tool` message that will hold the call's result. It does not mean that the tool runs. */
  | { type: 'tool-started'; message: string; call: string; name: string }
  | { type: 'tool-output-streamed'; message: string; text: string; mode: 'append' | 'replace' }
  | { type: 'tool-ended'; message: string; outcome: ToolOutcome; isError: boolean }
  /** One part, from `splitIntoParts`. A message that was never started is started by its first part. */
  | {
      type: 'message-ended';
      message: string;
      role: MessageRole;
      nativeEntry: string;
      content: ContentBlock[];
      lastPart: boolean;
    }
  /** Closes the open messages with what they have, and adds a notice. */
  | { type: 'model-retrying'; problem: string };

export interface PolicyVerdict {
  allow: boolean;
  /** Names the mode or rule that decided, for the audit. */
  rule: string;
}

/**
 * A call is judged under every mode that its seat permits, and the server takes the verdict of the mode in force.
 * So a switch holds from its place in the log, however far behind the host is. Under a mode left out, a person decides.
 */
export type PolicyVerdicts = Partial<Record<PolicyMode, PolicyVerdict>>;

export type GateObservation =
  | {
      /** The host holds the harness's question until an `answer` effect, whatever the policy said. */
      type: 'decision-requested';
      nativeRequest: string;
      call: string;
      tool: string;
      dialogForm: Approval['dialogForm'];
      /** Canonical JSON of `{tool, arguments}`, whole. Its SHA-256 is the `intentDigest`. */
      intent: string;
      /** Labels of the harness's offers to change its permissions, which are shown disabled. */
      permissionChanges: string[];
      verdicts: PolicyVerdicts;
    }
  | { type: 'decision-withdrawn'; nativeRequest: string };

export interface CohortEvidence {
  /** `rebooted`: the machine's boot id has changed, so nothing of the cohort can be alive. */
  basis: Seat['containment'] | 'rebooted' | 'never-spawned';
  membershipComplete: boolean;
  members: CohortMember[];
}

export type StopObservation =
  /** Sent after the turn's own last observations, and only on the harness's word. */
  | {
      type: 'turn-checked';
      stop: string;
      turnState: 'interrupted' | 'input-reconciled' | 'unknown';
      nativePending: string[];
    }
  /** Sent after everything that the harness wrote has been observed. */
  | ({ type: 'cohort-ended'; stop: string } & CohortEvidence);
