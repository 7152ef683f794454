import type { ImportProgress } from '../../../contracts/imports.js';
import {
  LineComment,
  PullRequest,
  Start,
  Restoration,
  Answers,
  QuestionPart,
  ContextUse,
  ModelChoice,
  type Attachment,
  type Binding,
  type Confirmation,
  type Connection,
  type Draft,
  type ForkStart,
  type FrozenPayload,
  type Grant,
  type Isolation,
  type MessageRole,
  type QueueItem,
  type Spent,
  type Stop,
  type ToolOutcome,
  type TurnProof,
  type Upload,
} from '../../../contracts/index.js';
import type {
  Delivered,
  HeldCommand,
  HeldLanding,
  Question,
  RunTerms,
  StopCause,
  StreamedBlock,
  WithStoredText,
} from './shapes.js';

/** What the rules need to know of a conversation. Its history is in the log, and is never held here. */
export interface Conversation {
  id: string;
  creator: string;
  /** Only once it is handed over, which makes another its creator. */
  startedBy?: string;
  title: string;
  archived: boolean;
  createdAt: string;
  lastActivityAt: string;
  isolation: Isolation;
  /** What a new worktree starts from, if not from the workspace's base. */
  start?: Start;
  /** Null while it has no worktree. */
  worktreeBranch: string | null;
  /** The start of the first prompt in this worktree, for the message of its commit. */
  firstPrompt?: string;
  /** The latest. */
  landing?: HeldLanding;
  /** What last reached the base. */
  landed?: Delivered & { at: string };
  pullRequest?: PullRequest;
  /** What the pull request holds. */
  proposed?: Delivered;
  /** Why the worktree is to go. */
  closing?: 'landed' | 'discarded';
  /** Why it has stayed all the same. */
  keptBecause?: string;
  /** Only if it began as an import. */
  imported?: ImportState;
  /** Only if it began as a fork. Each run is given `start`, until one has become ready. */
  forked?: { source: string; turn: number; start?: ForkStart };
  /** Those that have not been sent. */
  comments?: LineComment[];
  /** The latest, until the next turn has ended. */
  undo?: Undo;
  /** What the agent is told with each prompt, until a turn has ended. */
  agentNotes?: string[];

  /** In dollars, or null for no limit. */
  budget: number | null;
  spent: Spent;
  /** Whose daily cap its agent spends: the latest prompt's author or, for the worker, the creator. */
  payer: string;
  /** The actor that sends a task's prompts here. */
  worker?: string;
  /** What people have chosen in place of the seat's own model and thinking level. */
  choice?: ModelChoice;
  context?: ContextUse;
  binding: Binding;
  run: Run;
  /** Whether any message has ended. */
  hasHistory: boolean;
  /** Whether the native session holds a settled turn, or was given up by a logged reset. */
  nativeHistory: 'none' | 'settled' | 'reset';

  grants: Grant[];
  connections: Connection[];
  absences: { connection: string; since: string }[];
  confirmations: Confirmation[];
  refusals: { actor: string; endsAt: string; count: number }[];
  /** Set from a `request-admitted` to the end of its decision, whose other events do not repeat these. */
  request: { actor: string; grantRevision: string; command: HeldCommand } | null;

  uploads: Upload[];
  drafts: WithStoredText<Draft>[];
  payloads: WithStoredText<FrozenPayload>[];
  queue: QueueItem[];
  /** The ids of those in the queue that were sent as commands. */
  commands?: string[];

  openMessages: OpenMessage[];
  questions: AskedQuestion[];
  /** The agent's questions to a person, as against its requests for permission. */
  dialogs: Dialog[];
  planning: boolean;
  answers: Answer[];
  /** Those of the latest turn, and those that go on in the background. */
  calls: ToolCall[];
}

/** One start of the agent's process. This is what its binding has no place for. */
export interface Run extends RunTerms {
  /** The latest one that was asked for. Those that a harness makes by itself are only messages. */
  compaction: { id: string; ended: boolean; problem: string | null } | null;
  /** The turn that the harness began by itself, while that runs. */
  ownTurn: string | null;
  readyAt: string | null;
  /** The number of the last observation that gave an event. */
  observed: number;
  /** From when clients are told that the host is not connected, until it is back. */
  hostAway: boolean;
  stopping: Stopping | null;
  /** Once a force-stop has concluded, even as unproved, the run's turn and messages are closed for good. */
  writtenOff: boolean;
  /** The questions about a host that an always-allow rule has answered. */
  hostsByRule?: { nativeRequest: string; rule: string }[];
}

/** The binding's current stop. Whether it is uncertain or over is the binding's state. */
export interface Stopping extends Pick<Stop, 'id' | 'mode'> {
  cause: StopCause;
  /** When, and to which instance of the host, the stop was handed. */
  begun: { at: string; incarnation: string } | null;
  /** Whether a question was open when the stop was requested, and those that the harness has given up since. */
  hadQuestions: boolean;
  withdrawn: TurnProof['decisionOutcomes'];
  /** Whether the host's list of processes is stored, though it proved nothing. */
  hasProcessList: boolean;
}

export interface Undo {
  id: string;
  by: string;
  to: number;
  prompts: number;
  outcome?: Restoration | { problem: string };
}

export interface OpenMessage {
  id: string;
  role: MessageRole;
  /** The tool call whose result this is. */
  call: string | null;
  streamed: StreamedBlock[];
  endedParts: number;
}

export interface AskedQuestion extends Question {
  nativeRequest: string;
  call: string;
  intentDigest: string;
  /** Between decisions, every question is `shown`: the others were answered at once. */
  state: 'asked' | 'shown' | 'closed';
}

export interface Dialog {
  id: string;
  nativeRequest: string;
  call: string | null;
  parts: QuestionPart[];
  isPlan: boolean;
}

/** A decision that the harness is to be told of, kept until its tool call or turn has ended. */
export interface Answer {
  decision: string;
  call: string;
  nativeRequest: string;
  allow: boolean;
  by: string;
  /** What the model is told, where `by` does not say. */
  reason?: string;
  answers?: Answers;
}

export interface ToolCall {
  id: string;
  /** Whether Decklog's gate ever opened for it. */
  allowed: boolean;
  /** The harness's word on it, and the message that holds that. */
  ended: { outcome: ToolOutcome; evidence: string } | null;
  /** Set if its work outlasted its result, until that has run to its end. */
  background?: 'running' | 'cut-off';
}

/** How much of a history file a conversation holds. */
export interface ImportState extends Omit<ImportProgress, 'conversation' | 'branch'> {
  /** As the file gave it. While the conversation has another, somebody has renamed it. */
  title: string;
  /** What each run is given to start from, until one has become ready on it. */
  history?: Attachment;
}

/** One function for each type of event. They write to an Immer draft, so the state they are given never changes. */
export type Evolvers<E extends { type: string }> = {
  [Type in E['type']]: (conversation: Conversation, event: E & { type: Type }, at: string) => void;
};
