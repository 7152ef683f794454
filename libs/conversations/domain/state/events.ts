import type { ImportedEntry, RowsRead } from '../../../contracts/imports.js';
import {
  Answers,
  Asked,
  ContextUse,
  LandingCheck,
  LandingFailure,
  LineComment,
  ModelChoice,
  PullRequest,
  Restoration,
  Start,
  Viewing,
  type Attachment,
  type Capability,
  type CheckoutObservation,
  type CohortProof,
  type ConfirmableOperation,
  type EffectReport,
  type ForkStart,
  type Isolation,
  type MessageRole,
  type ModelProblem,
  type NativeDecision,
  type Operation,
  type PolicyMode,
  type Preparation,
  type ReasonCode,
  type Scope,
  type Stop,
  type Target,
  type ToolOutcome,
  type TurnProof,
  type UnpromptedObservation,
  type Usage,
} from '../../../contracts/index.js';
import type {
  Channel,
  Delivered,
  FileDescription,
  Freezing,
  HeldCommand,
  HeldLanding,
  Question,
  Reservation,
  RunPolicy,
  StopCause,
  StoredBlock,
  StreamedBlock,
  UnrunState,
} from './shapes.js';
import type { StoredText } from './stored-text.js';

// Every event of a `conversation-<id>` stream.

export interface ConversationCreated {
  type: 'conversation-created';
  scope: Scope;
  creator: string;
  title: string;
  /** Absent means `shared`. */
  isolation?: Isolation;
  start?: Start;
  worker?: string;
  streamEpoch: string;
  reservation: Reservation;
}

export type LifecycleEvent =
  | { type: 'conversation-renamed'; title: string }
  | { type: 'conversation-archived' }
  | { type: 'conversation-restored' }
  | { type: 'history-lost'; streamEpoch: string };

export type ImportEvent =
  | { type: 'import-begun'; startedAt: string; parent: string | null; read: RowsRead }
  | { type: 'source-rewritten'; read: RowsRead }
  | {
      /** Many entries to an event, since a history can have millions. */
      type: 'entries-imported';
      entries: ImportedEntry[];
      /** The bytes of each are in the blob that `importBlob` names. */
      files: FileDescription[];
      read: RowsRead;
      branch: string;
      title: string;
    }
  | { type: 'native-rows-copied'; blob: string; rows: number }
  | {
      type: 'import-continued';
      scope: Scope;
      isolation: Isolation;
      branch: string;
      lastEntry: string;
      history: Attachment;
    };

export type GrantEvent =
  | {
      type: 'grant-issued';
      /** For a later attempt of a task, whose worker may be another. */
      isWorker?: true;
      grant: string;
      actor: string;
      capabilities: Capability[];
      expiresAt: string;
      reason?: string;
    }
  | { type: 'conversation-handed-over'; to: string }
  | { type: 'grant-revoked' | 'grant-expired'; grant: string };

export type ControlEvent =
  | { type: 'connection-opened'; connection: string; grant: string; channel: Channel }
  | { type: 'connection-resumed'; connection: string; channel: Channel }
  | { type: 'connection-dropped' | 'connection-expired'; connection: string }
  | { type: 'control-transferred'; to: string | null; generation: number; request: string | null };

export type RequestEvent =
  | {
      type: 'request-admitted';
      request: string;
      clientRequest: string;
      connection: string;
      target: Target;
      operationDigest: string;
      command: HeldCommand;
      /** `admitted` where other events will say how it ends. */
      receipt: 'admitted' | 'finished';
    }
  | {
      type: 'request-refused';
      actor: string;
      clientRequest: string;
      operation: Operation;
      reason: ReasonCode;
    };

/** The bytes are in the stream `blob-<upload>`. */
export type UploadEvent =
  | { type: 'upload-begun'; upload: string; actor: string; file: FileDescription }
  | { type: 'upload-extended'; upload: string; receivedBytes: number }
  | { type: 'upload-staged' | 'upload-rejected' | 'upload-discarded'; upload: string };

/** The text is not repeated here: it is in the request, which the same decision stored. */
export type DraftEvent =
  | { type: 'draft-created'; draft: string; request: string }
  | { type: 'draft-updated'; draft: string; request: string; attachments: string[] }
  | { type: 'draft-discarded'; draft: string };

export type QueueEvent =
  | ({ type: 'prompt-queued' | 'prompt-edited' } & Freezing)
  | { type: 'prompt-held' | 'prompt-released'; item: string }
  | { type: 'prompt-returned'; item: string; reason: string }
  | { type: 'prompt-abandoned'; item: string; state: UnrunState; reason: string }
  | { type: 'prompt-dispatched'; item: string; nativeRequest: string }
  | { type: 'attachments-delivered' | 'prompt-acknowledged' | 'turn-started'; item: string }
  /** `code` says more of a `model-error`. */
  | { type: 'turn-settled'; item: string; failure: string | null; code?: ModelProblem }
  | { type: 'turn-cut-off'; item: string; reason: string };

export type TranscriptEvent =
  | { type: 'message-started'; message: string; role: MessageRole }
  | ({ type: 'text-streamed'; message: string } & StreamedBlock)
  | { type: 'tool-started'; message: string; call: string; name: string }
  | { type: 'tool-output-streamed'; message: string; call: string; text: string; mode: 'append' | 'replace' }
  | { type: 'tool-ended'; message: string; call: string; outcome: ToolOutcome; blocked?: true }
  | {
      type: 'message-ended';
      message: string;
      nativeEntry: string;
      content: StoredBlock[];
      lastPart: boolean;
    };

export type ApprovalEvent =
  | {
      type: 'decision-requested';
      question: Question;
      nativeRequest: string;
      call: string;
      intentDigest: string;
    }
  | { type: 'approval-projected'; decision: string }
  /** `by` is an actor, or one of Decklog's own, such as `decklog:policy` with the rule that it followed. */
  | {
      type: 'decision-answered';
      decision: string;
      allow: boolean;
      by: string;
      request: string | null;
      rule: string | null;
      /** The id of the always-allow rule, if it was one. */
      allowRule?: string;
    }
  | {
      type: 'decision-closed';
      decision: string;
      state: Exclude<NativeDecision['state'], 'pending' | 'resolved'>;
      evidence: string | null;
    };

export type PolicyEvent = { type: 'policy-switched'; mode: PolicyMode };

export type RevisionEvent = { type: 'policy-revised'; policy: RunPolicy };

export type DialogEvent =
  | { type: 'planning-switched'; planning: boolean }
  | { type: 'question-asked'; question: string; nativeRequest: string; call: string | null; asked: Asked }
  /** `by` is `decklog:unattended` in a task with nobody there. */
  | { type: 'question-answered'; question: string; by: string; answers: Answers }
  | { type: 'question-withdrawn'; question: string };

export type UnpromptedEvent =
  /** `item` is the running prompt's if the agent goes on within that turn, which then has no end of its own. */
  | { type: 'own-turn-started'; item: string }
  | { type: 'own-turn-ended'; item: string; failure: string | null; code?: ModelProblem }
  | Extract<UnpromptedObservation, { type: 'background-changed' }>;

export type ModelEvent =
  ({ type: 'model-chosen' } & ModelChoice) | ({ type: 'context-measured' } & ContextUse);

export type CompactionEvent =
  | { type: 'compaction-requested'; compaction: string }
  | { type: 'compaction-ended'; compaction: string; problem: string | null };

export type CheckoutEvent =
  CheckoutObservation | { type: 'worktree-removal-requested' } | { type: 'worktree-removed' };

export type LandingEvent =
  /** `revision` is that of the event whose hash the trailer has. */
  | ({ type: 'landing-requested'; revision: number } & Pick<
      HeldLanding,
      'id' | 'by' | 'author' | 'text' | 'squash' | 'pullRequest' | 'rechecks'
    >)
  /** Another landing is ahead of it, or the base has moved. */
  | { type: 'landing-postponed'; base: string; work: string }
  | ({ type: 'landing-prepared' } & Omit<Extract<Preparation, { outcome: 'ready' }>, 'outcome'>)
  | ({ type: 'landing-checked' } & LandingCheck)
  | { type: 'landing-passed' }
  | { type: 'landing-cancel-requested'; by: string }
  | { type: 'landing-failed'; failure: LandingFailure }
  | ({ type: 'landing-finished'; pullRequest?: PullRequest } & Delivered)
  | { type: 'pull-request-seen'; pullRequest: PullRequest }
  | { type: 'discard-requested' }
  | { type: 'worktree-kept'; reason: string };

export type ReviewEvent =
  | { type: 'comment-added'; comment: Omit<LineComment, 'at'> }
  | { type: 'comment-removed'; comment: string }
  /** The same decision queues the draft. */
  | { type: 'comments-sent'; comments: string[]; actor: string; draft: string; text: StoredText }
  | ({ type: 'file-viewed'; by: string } & Viewing);

/** Between the two, its snapshots are stored as a turn's are, under its id. */
export type UndoEvent =
  /** `prompts` is how many of the turns that it takes back were the agent's. */
  | { type: 'undo-requested'; undo: string; by: string; to: number; prompts: number }
  | { type: 'undo-ended'; outcome: Restoration | { problem: string } };

export type ForkEvent = {
  type: 'conversation-forked';
  source: string;
  turn: number;
  start: ForkStart;
  isAfterUndo: boolean;
};

export type RunEvent =
  | { type: 'run-reserved'; reservation: Reservation }
  | { type: 'run-activated' }
  | { type: 'host-disconnected' }
  | { type: 'host-reconnected' }
  | { type: 'native-session-reset' }
  | { type: 'native-entries-found'; entries: { minted: string; native: string }[] }
  /** It follows the notice that has the provider's words. */
  | {
      type: 'model-retry-scheduled';
      code: ModelProblem;
      attempt: number;
      maxAttempts: number;
      nextAt: string;
    };

export type BudgetEvent =
  { type: 'budget-set'; limitUsd: number | null } | { type: 'usage-measured'; model: string; usage: Usage };

export type ConfirmationEvent =
  | {
      type: 'confirmation-issued';
      confirmation: string;
      connection: string;
      operation: ConfirmableOperation;
      intentDigest: string;
      expiresAt: string;
    }
  | { type: 'confirmation-answered'; confirmation: string; answer: 'confirm' | 'cancel' }
  | { type: 'confirmation-consumed' | 'confirmation-expired'; confirmation: string };

/** The name of the program of each process in a proof, in its order. */
type Commands = (string | null)[];

export type StopEvent =
  | {
      type: 'stop-requested';
      stop: string;
      mode: Stop['mode'];
      cause: StopCause;
      request: string | null;
      revokedConnection: string | null;
    }
  | { type: 'stop-fenced'; stop: string; queueDrafts: string[]; queueFailures: string[] }
  | { type: 'stop-begun'; stop: string; incarnation: string }
  | {
      type: 'stop-unproved';
      stop: string;
      effects: EffectReport;
      proof: CohortProof | TurnProof | null;
      commands?: Commands;
    }
  /** Uncertain because the host is away. It is handed over once that is back. */
  | { type: 'stop-stranded'; stop: string; effects: EffectReport }
  | { type: 'admission-reopened'; stop: string; effects: EffectReport; proof: TurnProof }
  | { type: 'run-stopped'; stop: string; effects: EffectReport; proof: CohortProof; commands?: Commands }
  /** Stopped on other grounds than a proof. An attestation has the controller's own statement. */
  | {
      type: 'run-deemed-stopped';
      stop: string;
      effects: EffectReport;
      grounds: 'boot-changed' | 'controller-attestation';
      statement: string | null;
    };

export type LaterEvent =
  | ApprovalEvent
  | BudgetEvent
  | LifecycleEvent
  | CheckoutEvent
  | CompactionEvent
  | ConfirmationEvent
  | ControlEvent
  | DialogEvent
  | UnpromptedEvent
  | DraftEvent
  | GrantEvent
  | ImportEvent
  | LandingEvent
  | TranscriptEvent
  | ModelEvent
  | PolicyEvent
  | QueueEvent
  | RequestEvent
  | ReviewEvent
  | UndoEvent
  | ForkEvent
  | RevisionEvent
  | RunEvent
  | StopEvent
  | UploadEvent;

/** `observed` is the number of the host's observation that an event came from, by which a repeat of it is known. */
export type ConversationEvent = (ConversationCreated | LaterEvent) & { observed?: number };

export type StreamedText = Extract<ConversationEvent, { type: 'text-streamed' | 'tool-output-streamed' }>;

export function isStreamedText({ type }: { type: string }): boolean {
  return type === 'text-streamed' || type === 'tool-output-streamed';
}
