import type { DecklogError } from '../../contracts/errors.js';
import type {
  Approval,
  Binding,
  ClientView,
  CohortProof,
  Connection,
  Draft,
  EffectReport,
  Grant,
  QueueItem,
  Stop,
  TurnProof,
  Upload,
} from '../../contracts/index.js';
import type { Transcript } from '../transcript/transcript.js';

/** The last four are final. */
export type SessionStatus =
  'connecting' | 'live' | 'reconnecting' | 'closed' | 'revoked' | 'superseded' | 'failed';

export interface OpenRecords {
  binding: Binding | null;
  view: ClientView | null;
  /** Your own. */
  grant: Grant | null;
  /** Everyone's, but for those revoked. */
  connections: readonly Connection[];
  /** Prompts that wait or run, oldest first. */
  queue: readonly QueueItem[];
  /** Prompts that may not have run. One that is not sent again becomes a draft once a later one has run. */
  undelivered: readonly QueueItem[];
  /** Those that wait for an answer. */
  approvals: readonly Approval[];
  /** The latest stop of this run, and the evidence for it. */
  stop: Stop | null;
  turnProof: TurnProof | null;
  cohortProof: CohortProof | null;
  effectReport: EffectReport | null;
  /** Your own unsent ones. A returned prompt has `recoveredFrom`. */
  drafts: readonly Draft[];
  uploads: readonly Upload[];
}

/** Immutable. A field keeps its identity for as long as it does not change. */
export interface SessionState extends OpenRecords {
  status: SessionStatus;
  /** Why the session ended. */
  error: DecklogError | null;
  /** The id of this session's connection. */
  connection: string | null;
  transcript: Transcript;
}
