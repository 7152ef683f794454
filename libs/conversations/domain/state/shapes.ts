import {
  Landing,
  type Approval,
  type Binding,
  type BudgetReason,
  type Command,
  type CommandOf,
  type Connection,
  type ContentBlock,
  type ConversationPolicy,
  type LandingOrder,
  type Seat,
  type Upload,
} from '../../../contracts/index.js';
import type { CheckingOrder } from '../../../contracts/link/landing-calls.js';
import type { StoredText } from './stored-text.js';

// What events carry, and the state then holds.

export type WithStoredText<T> = T extends { text: string } ? Omit<T, 'text'> & { text: StoredText } : T;

export type HeldCommand =
  | WithStoredText<Exclude<Command, { operation: 'append-upload' }>>
  | (Omit<CommandOf<'append-upload'>, 'dataBase64'> & { bytes: number });

export interface Channel {
  /** Names the server process and the socket. */
  ref: string;
  transport: Connection['transport'];
}

export type FileDescription = Pick<Upload, 'filename' | 'mimeType' | 'size' | 'digest'>;

/** Turns a draft into a payload. The text and uploads are the draft's, and are not stored again. */
export interface Freezing {
  item: string;
  request: string;
  draft: string;
  payloadDigest: string;
  /** Its `/command` and `@paths` are to be acted on. */
  asCommand?: true;
}

export type UnrunState = 'delivery-unknown' | 'dispatch-refused' | 'recovery-failed';

export interface StreamedBlock {
  block: number;
  kind: 'text' | 'thinking';
  text: string;
}

/** Where the stream already holds a block's text: in the message's own deltas, or in the running prompt. */
export interface Quotation {
  source: number | 'prompt';
  start: number;
  length: number;
}

export type StoredBlock = ContentBlock & { quotes?: Quotation };

/** What is shown of a decision, each time it is put to a controller. Its id is the decision's. */
export interface Question {
  id: string;
  tool: string;
  dialogForm: Approval['dialogForm'];
  intent: StoredText;
  /** False when `intent` is only the start of what would run. */
  complete: boolean;
  permissionChanges: string[];
}

export interface RunPolicy extends Omit<ConversationPolicy, 'planning'> {
  /** The revision of the seat's own settings, which a switch does not change. */
  rules: string;
  /** Whether a controller chose the mode. If not, the next run takes the seat's. */
  chosen: boolean;
}

/** What is fixed when a run is reserved, beside its binding. */
export interface RunTerms {
  /** The instance of the host that was told to start it. */
  incarnation: string;
  resume: boolean;
  /** The `recover` that asked for it. */
  request: string | null;
  idleStopSeconds: number | null;
  /** Added to the time allowed for the start, if the conversation has a worktree. */
  worktreeSeconds: number;
  policy: RunPolicy;
}

export interface Reservation {
  binding: Pick<
    Binding,
    | 'id'
    | 'harness'
    | 'nativeSession'
    | 'execution'
    | 'engineDigest'
    | 'configDigest'
    | 'policyRevision'
    | 'sourceRootRef'
    | 'snapshotDigest'
    | 'cohortRef'
  >;
  /** For whoever reads the log. No rule depends on it, and an import has none. */
  seat?: Pick<Seat, 'model' | 'equipment'>;
  run: RunTerms;
}

export type StopCause =
  | BudgetReason
  | 'requested'
  | 'grant-revoked'
  | 'grant-expired'
  | 'harness-lost'
  | 'host-restarted'
  | 'start-timed-out'
  | 'idle'
  | 'archived'
  | 'attempt-ended'
  | 'landed'
  | 'discarded'
  | 'server-stopping'
  | 'host-stopping'
  | 'person-removed'
  | 'no-longer-admitted'
  | 'log-accepted';

/** What the host is told of a landing, beside what clients are. */
export interface HeldLanding
  extends Landing, Pick<LandingOrder, 'author' | 'text' | 'squash' | 'pullRequest' | 'work'> {
  onto: string | null;
  /** How many commits have been made for it, each after the base had moved. */
  rounds: number;
  cancelledBy?: string;
  rechecks?: CheckingOrder['rechecks'];
}

export type PreparedLanding = HeldLanding & Record<'base' | 'onto' | 'work' | 'commit', string>;

/** `work` is a commit of the agent's files, and `commit` is that with the base brought in. */
export type Delivered = Pick<PreparedLanding, 'base' | 'work' | 'commit'>;
