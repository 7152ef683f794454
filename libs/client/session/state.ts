import type { ConversationStatus } from '../../contracts/conversation-status.js';
import type { DecklogError } from '../../contracts/errors.js';
import type {
  Approval,
  Binding,
  ChatRecord,
  ClientView,
  CohortProof,
  Connection,
  Draft,
  EffectReport,
  Grant,
  QueueItem,
  Receipt,
  RecordKind,
  RecordOf,
  Stop,
  TurnProof,
  Upload,
} from '../../contracts/index.js';
import type { Marks } from './marks.js';
import type { Transcript } from './transcript.js';

/** The last four are final. */
export type SessionStatus =
  'connecting' | 'live' | 'reconnecting' | 'closed' | 'revoked' | 'superseded' | 'failed';

export interface OpenRecords {
  binding: Binding | null;
  view: ClientView | null;
  /** Your own. */
  grant: Grant | null;
  /** Everyone's, but for those revoked. In a crowd, only some. */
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
export interface SessionState extends OpenRecords, Marks {
  status: SessionStatus;
  /** What is happening in the conversation. Null if the server cannot say. */
  conversationStatus: ConversationStatus | null;
  /** How many people are here, if `connections` does not hold them all. */
  crowd: number | null;
  /** Why the session ended. */
  error: DecklogError | null;
  /** The id of this session's connection. */
  connection: string | null;
  transcript: Transcript;
}

const UNDELIVERED: QueueItem['state'][] = ['delivery-unknown', 'recovery-failed', 'dispatch-refused'];
const UNDER_WAY: Receipt['state'][] = ['admitted', 'queued', 'dispatched', 'acknowledged', 'working'];
const ENDED_UPLOAD: Upload['state'][] = ['sent', 'rejected', 'discarded'];
/** The key of a kind that has one current record. */
const ONLY = 'only';

/** The newest known version of each record. Ended ones stay, so that a late reply cannot revive them. */
export class RecordStore {
  private readonly kinds = new Map<RecordKind, Map<string, ChatRecord>>();

  /** The feed is in order, so its word stands unless a reply has brought a higher revision. */
  acceptFromFeed(record: ChatRecord): void {
    this.accept(record, (known) => !isOlder(record, known));
  }

  /** A reply may be older than the feed, so it replaces only what it can show to be older. */
  acceptFromReply(record: ChatRecord): void {
    this.accept(record, (known) => revisionOf(record) > revisionOf(known));
  }

  get<K extends RecordKind>(kind: K, key: string | null | undefined): RecordOf<K> | null {
    return (this.ofKind(kind).get(key ?? '') as RecordOf<K> | undefined) ?? null;
  }

  forget(kind: RecordKind): void {
    this.kinds.delete(kind);
  }

  clear(except?: RecordKind): void {
    for (const kind of this.kinds.keys()) if (kind !== except) this.forget(kind);
  }

  open(previous?: OpenRecords): OpenRecords {
    const binding = this.get('binding', ONLY);
    const stop =
      this.get('stop', binding?.stop) ??
      this.all('stop').findLast(({ target }) => target.execution === binding?.execution) ??
      null;
    const cohortProof = this.get('cohortProof', stop?.id);
    const items = this.all('queueItem');
    const connections = this.all('connection').filter(({ state }) => state !== 'revoked');
    const queue = items.filter(isUnderWay);
    const undelivered = items.filter(
      (item, place) =>
        UNDELIVERED.includes(item.state) &&
        !this.get('draft', `${item.id}.draft`) &&
        !items.slice(place + 1).some((later) => isSamePrompt(item, later)),
    );
    const approvals = this.all('approval').filter(({ state }) => state === 'pending');
    const drafts = this.all('draft').filter(({ state }) => state === 'unsent');
    const uploads = this.all('upload').filter(({ state }) => !ENDED_UPLOAD.includes(state));
    return {
      binding,
      view: this.get('clientView', ONLY),
      grant: this.get('grant', ONLY),
      connections: reuse(previous?.connections, connections),
      queue: reuse(previous?.queue, queue),
      undelivered: reuse(previous?.undelivered, undelivered),
      approvals: reuse(previous?.approvals, approvals),
      stop,
      turnProof: this.get('turnProof', stop?.id),
      // An attestation takes the place of the incomplete proof before it.
      cohortProof: cohortProof?.id === stop?.supervisorEvidence ? cohortProof : null,
      effectReport: this.get('effectReport', stop?.id),
      drafts: reuse(previous?.drafts, drafts),
      uploads: reuse(previous?.uploads, uploads),
    };
  }

  all<K extends RecordKind>(kind: K): RecordOf<K>[] {
    return [...this.ofKind(kind).values()] as RecordOf<K>[];
  }

  private accept(record: ChatRecord, replaces: (known: ChatRecord) => boolean): void {
    const key = keyOf(record);
    if (key === undefined) return;
    const known = this.ofKind(record.kind).get(key);
    if (!known || replaces(known)) this.ofKind(record.kind).set(key, record);
  }

  private ofKind(kind: RecordKind): Map<string, ChatRecord> {
    const records = this.kinds.get(kind) ?? new Map<string, ChatRecord>();
    this.kinds.set(kind, records);
    return records;
  }
}

function isSamePrompt(first: QueueItem, second: QueueItem): boolean {
  return first.actor === second.actor && first.payloadDigest === second.payloadDigest;
}

function keyOf(record: ChatRecord): string | undefined {
  switch (record.kind) {
    case 'binding':
    case 'clientView':
    case 'grant':
      return ONLY;
    case 'receipt':
      return record.request;
    case 'turnProof':
    case 'cohortProof':
    case 'effectReport':
      return record.stop;
    case 'connection':
    case 'queueItem':
    case 'approval':
    case 'stop':
    case 'draft':
    case 'upload':
      return record.id;
    default:
      return undefined;
  }
}

/** A view is computed for one socket, so its revision says nothing across a reconnect. */
function revisionOf(record: ChatRecord): number {
  if (record.kind === 'clientView' || record.kind === 'grant') return 0;
  return 'revision' in record ? record.revision : 0;
}

function isOlder(record: ChatRecord, known: ChatRecord): boolean {
  // A resumed feed also tells how an earlier run ended.
  if (record.kind === 'binding' && known.kind === 'binding') {
    const isEndedRun = record.id !== known.id && record.state === 'stopped';
    return isEndedRun && Date.parse(record.createdAt) < Date.parse(known.createdAt);
  }
  return revisionOf(record) < revisionOf(known);
}

function reuse<T>(previous: readonly T[] | undefined, next: readonly T[]): readonly T[] {
  return previous?.length === next.length && previous.every((item, index) => item === next[index])
    ? previous
    : next;
}

/** For a request, or for the prompt that it queued. */
export function isUnderWay({ state }: Pick<Receipt, 'state'>): boolean {
  return UNDER_WAY.includes(state);
}

export function controllerOf({ binding, connections }: SessionState): Connection | undefined {
  return connections.find(({ id }) => id === binding?.controllerConnection);
}

/** Whether an interrupt would end anything: a turn, whoever began it, or work in the background. */
export function hasWork({ queue, questions, conversationStatus: status }: SessionState): boolean {
  return (
    queue.length + questions.length > 0 ||
    status?.next.includes('interrupt') === true ||
    status?.code === 'approval'
  );
}
