export { DecklogError, type ErrorCode } from '../contracts/errors.js';
export type {
  Actor,
  Approval,
  AttentionItem,
  AttentionKind,
  AuditAction,
  AuditEntry,
  AuditFilter,
  AuditPage,
  Binding,
  CancelAnswer,
  Capability,
  CatalogueItem,
  ChatEvent,
  ChatRecord,
  Checkout,
  ClientView,
  CohortProof,
  Command,
  Connection,
  ConversationPolicy,
  Diff,
  Draft,
  DraftListing,
  EffectReport,
  ExecutionDiagnostic,
  ExecutionError,
  ExecutionEvent,
  ExecutionHistory,
  ExecutionList,
  ExecutionProgress,
  ExecutionState,
  ExecutionStep,
  ExecutionView,
  ExportedEvent,
  FileChange,
  Grant,
  HostInfo,
  Invitation,
  Isolation,
  LogStream,
  NewActor,
  NewToken,
  Operation,
  Page,
  PolicyMode,
  ProjectionChange,
  QueueItem,
  Receipt,
  RecordOf,
  Replay,
  Reply,
  Seat,
  SignedCheckpoint,
  Stop,
  StreamLine,
  TokenInfo,
  Turn,
  TurnProof,
  Upload,
  Usage,
  WebhookStatus,
  Withholding,
  Workspace,
  Worktree,
} from '../contracts/index.js';
export { AUDIT_ACTIONS } from '../contracts/audit-actions.js';
export { isBeingEdited } from '../contracts/being-edited.js';
export { isFinal } from '../contracts/executions/protocol.js';
export type { Branch, ImportOutline } from '../contracts/imports.js';
export { isArchived, isImported } from '../contracts/read-only.js';
export { REASONS, type ReasonCode } from '../contracts/reason-codes.js';
export type { SearchHit, SearchKind, SearchOptions, SearchPage } from '../contracts/search.js';
export type {
  Attempt,
  Check,
  Claim,
  Result,
  ResultStatus,
  Submission,
  Task,
  TaskState,
} from '../contracts/tasks/index.js';
export { totalTokens } from '../contracts/token-count.js';
export { DIFF_OMISSIONS } from '../contracts/unified-diff.js';
export type { UsageQuery, UsageReport, UsageTotal } from '../contracts/usage-report.js';
export { DecklogClient } from './decklog-client.js';
export type { ExecutionQuery } from './http/http-api.js';
export type { Failure, Reporter, ReportOptions } from './executions/reporter.js';
export type { Spool } from './executions/delivery.js';
export type { ClientOptions, Frame } from './options.js';
export type { AttachOptions } from './session/conversation-feed.js';
export type { FileToUpload, PromptOptions, SentPrompt, UploadOptions } from './session/prompts.js';
export { RejectedError } from './session/requests.js';
export type { Session } from './session/session.js';
export type { SessionState, SessionStatus } from './session/state.js';
export { WorkerApi } from './http/worker-api.js';
export type { Message, MessageBlock, Transcript } from './session/transcript.js';
export { localTimeZone } from './time-zone.js';
