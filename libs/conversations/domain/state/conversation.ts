import type {
  Binding,
  CohortProof,
  Confirmation,
  Connection,
  EffectReport,
  Grant,
  Isolation,
  NativeDecision,
  QueueItem,
  Receipt,
  Stop,
  Target,
  TurnProof,
  Upload,
  Usage,
} from '../../../contracts/index.js';
import type { Answer, Question } from '../turns/approvals.js';
import type { ImportState } from '../lifecycle/imports.js';
import type { Announcement, Transcript } from '../../projections/feed/feed.js';
import type { HeldApproval, HeldDraft, HeldPayload, HeldRequest } from '../../projections/feed/records.js';
import type { RefusalWindow } from '../requests/admission.js';
import type { Run } from '../runs/runs.js';
import type { ToolCall } from '../stops/conclude-stop.js';

/** What is open in a conversation. Its history is in the log, and is never held here. */
export interface Conversation {
  id: string;
  creator: string;
  title: string;
  archived: boolean;
  createdAt: string;
  lastActivityAt: string;
  usage: Usage;

  isolation: Isolation;
  /** Null while it has no worktree. */
  worktreeBranch: string | null;

  /** Only if it began as an import. */
  imported?: ImportState;

  binding: Binding;
  run: Run;
  /** Whether the native session holds a settled turn, or was given up by a logged reset. */
  nativeHistory: 'none' | 'settled' | 'reset';

  grants: Grant[];
  connections: Connection[];
  absences: { connection: string; since: string }[];
  confirmations: Confirmation[];
  requests: HeldRequest[];
  receipts: Receipt[];
  refusals: RefusalWindow[];

  drafts: HeldDraft[];
  uploads: Upload[];
  payloads: HeldPayload[];
  queue: QueueItem[];

  decisions: NativeDecision[];
  questions: Question[];
  approvals: HeldApproval[];
  answers: Answer[];
  /** Those of the latest turn. */
  calls: ToolCall[];

  stops: Stop[];
  evidence: (CohortProof | EffectReport | TurnProof)[];

  transcript: Transcript;
  /** The events of the decision being applied. */
  announced: Announcement[];
}

/** One function for each type of event. They write to an Immer draft, so the state they are given never changes. */
export type Evolvers<F extends { type: string }> = {
  [Type in F['type']]: (conversation: Conversation, event: F & { type: Type }, at: string) => void;
};

export function targetOf({ id, binding }: Conversation): Target {
  const { branch, execution, controllerGeneration } = binding;
  return { conversation: id, branch, execution, controllerGeneration };
}

/** For ids that come from events or from the state, where a miss is a bug and not a bad request. */
export function byId<Item extends { id: string }>(items: Item[], id: string): Item {
  const item = items.find((candidate) => candidate.id === id);
  if (!item) throw new Error(`The conversation holds nothing with the id ${id}.`);
  return item;
}

export function timeAfter(at: string, milliseconds: number): string {
  return new Date(Date.parse(at) + milliseconds).toISOString();
}

export function hasPassed(time: string, now: string): boolean {
  return Date.parse(time) <= Date.parse(now);
}
