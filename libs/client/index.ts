export { DecklogError, type ErrorCode } from '../contracts/errors.js';
export type { AttentionItem, AttentionKind, WebhookStatus } from '../contracts/attention.js';
export type { AuditAction } from '../contracts/audit-actions.js';
export type {
  AuditEntry,
  AuditFilter,
  AuditPage,
  ExportedEvent,
  Replay,
  SignedCheckpoint,
} from '../contracts/audit.js';
export type { Approval } from '../contracts/chat/approvals.js';
export type { Binding, CatalogueItem, ClientView, Connection, Grant } from '../contracts/chat/control.js';
export type { ChatEvent, Page } from '../contracts/chat/history.js';
export type { Draft, DraftListing, QueueItem, Upload } from '../contracts/chat/prompts.js';
export type { ChatRecord, RecordOf } from '../contracts/chat/records.js';
export type { Command, Operation, Receipt } from '../contracts/chat/requests.js';
export type { CohortProof, EffectReport, Stop, TurnProof } from '../contracts/chat/stops.js';
export type { Checkout, Diff, FileChange, Isolation, Turn, Worktree } from '../contracts/checkouts.js';
export { CONVERSATION_REASONS, type ConversationReason } from '../contracts/conversation-reasons.js';
export type {
  CallMark,
  ConversationStatus,
  Mark,
  QuestionMark,
  StopMark,
} from '../contracts/conversation-status.js';
export type { ExecutionEvent, LogStream } from '../contracts/executions/events.js';
export type { CancelAnswer, ExecutionHistory, ExecutionList } from '../contracts/executions/routes.js';
export type {
  ExecutionDiagnostic,
  ExecutionError,
  ExecutionProgress,
  ExecutionState,
  ExecutionStep,
  ExecutionView,
} from '../contracts/executions/view.js';
export type { ProjectionChange, Reply } from '../contracts/frames.js';
export type {
  Actor,
  ConversationPolicy,
  HostInfo,
  HostsOverview,
  Invitation,
  NewActor,
  NewToken,
  Person,
  PolicyMode,
  Removal,
  RunningAgent,
  Seat,
  StreamLine,
  TokenInfo,
  Usage,
  Workspace,
} from '../contracts/resources.js';
export type { AllowRule, AllowScope } from '../contracts/allow-rules.js';
export { allowableIn, destinationIn, replacesFile } from '../contracts/intents.js';
export type { Answers, QuestionPart } from '../contracts/questions.js';
export { ACCEPT_PLAN, KEEP_PLANNING, parentCallOf, todosIn, type Todo } from '../contracts/agent-work.js';
export type { Withholding } from '../contracts/withholdings.js';
export { AUDIT_ACTIONS } from '../contracts/audit-actions.js';
export { isBeingEdited } from '../contracts/being-edited.js';
export { isFinal } from '../contracts/executions/protocol.js';
export type { Branch, ImportOutline } from '../contracts/imports.js';
export { isUnsettled, LANDING_STEPS, shortCommit } from '../contracts/landing-states.js';
export type { CommitProvenance, Landing, LandingStatus, PullRequest } from '../contracts/landings.js';
export { isArchived, isImported } from '../contracts/read-only.js';
export { REASONS, type ReasonCode } from '../contracts/reason-codes.js';
export { removalInWords } from '../contracts/removal-words.js';
export { CAPABILITIES, isPerson, PERSON_ROLES, type Capability } from '../contracts/roles.js';
export type { SearchHit, SearchKind, SearchOptions, SearchPage } from '../contracts/search.js';
export type {
  Attempt,
  Check,
  Claim,
  Result,
  ResultStatus,
  RoundCheck,
  Submission,
  Task,
  TaskChange,
  TaskLanding,
  TaskState,
} from '../contracts/tasks/index.js';
export { factsOf, TASK_LANDINGS, TASK_MARKS, type TaskMark } from '../contracts/tasks/task-words.js';
export type { Status } from '../contracts/status.js';
export {
  CALL_LABELS,
  NEXT_STEP_LABELS,
  STATUS_LABELS,
  statusLabelOf,
  statusStateOf,
  type CallState,
  type NextStep,
  type StatusState,
} from '../contracts/status-labels.js';
export { chargeOf, dollars, spentInWords } from '../contracts/budget-words.js';
export { readTranscript, writeTranscript, type WholeTranscript } from './session/written-transcript.js';
export type { StopResult, TurnResult } from '../contracts/index.js';
export type { LineComment, NewComment, Undone } from '../contracts/index.js';
export { totalTokens } from '../contracts/token-count.js';
export { DIFF_OMISSIONS, INCOMPLETE_LINE, PROTECTED_REASON } from '../contracts/unified-diff.js';
export { allItems } from './http/paging.js';
export { findableText, wordsSought } from '../contracts/title-words.js';
export type { UsageQuery, UsageReport, UsageTotal } from '../contracts/usage-report.js';
export { DecklogClient } from './decklog-client.js';
export type { ExecutionQuery } from './http/http-api.js';
export { Reporter, type Failure, type ReportOptions } from './executions/reporter.js';
export type { Spool } from './executions/delivery.js';
export { isRetryable, type ClientOptions, type Frame } from './options.js';
export type { AttachOptions } from './session/conversation-feed.js';
export type { FileToUpload, PromptOptions, SentPrompt, UploadOptions } from './session/prompts.js';
export { RejectedError } from './session/requests.js';
export type { Session } from './session/session.js';
export type { SessionState, SessionStatus } from './session/state.js';
export { WorkerApi } from './http/worker-api.js';
export type { Message, MessageBlock, Transcript } from './session/transcript.js';
export { localTimeZone } from './time-zone.js';
export { evidenceInWords, isWorthALine } from './session/marks.js';
export { controllerOf, hasWork } from './session/state.js';
export {
  contextInWords,
  modelInWords,
  modelRevision,
  percentFull,
  policyInWords,
  type Commands,
  type Completion,
} from './session/commands.js';
export type {
  ContextUse,
  ConversationModel,
  ModelChoice,
  ReloadOutcome,
  SlashCommand,
} from '../contracts/index.js';
export {
  anchorOf,
  lineOfComment,
  linesOfPatch,
  MAX_COMMENT_CHARACTERS,
  type PatchLine,
} from '../contracts/patch-lines.js';
export { leftInWords, standingInWords } from '../contracts/review-words.js';
export type { Erasure, ErasurePlan } from '../contracts/erasures.js';
export { certificateInWords, ERASED, lossesOf, partInWords } from '../contracts/erasure-words.js';
export { reloadInWords } from '../contracts/reload-words.js';
export { withTaskFallback } from './http/task-changes.js';
