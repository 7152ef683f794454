import type {
  AdmittedRequest,
  Approval,
  Command,
  CommandOf,
  Draft,
  FrozenPayload,
  RecordOf,
} from '../../../contracts/index.js';
import { byId, type Conversation } from '../../domain/state/conversation.js';
import type { StoredText } from '../../domain/state/stored-text.js';

type WithStoredText<T> = T extends { text: string } ? Omit<T, 'text'> & { text: StoredText } : T;

export type HeldCommand =
  | WithStoredText<Exclude<Command, { operation: 'append-upload' }>>
  | (Omit<CommandOf<'append-upload'>, 'dataBase64'> & { bytes: number });

export type HeldDraft = WithStoredText<Draft>;
export type HeldPayload = WithStoredText<FrozenPayload>;
export type HeldRequest = Omit<AdmittedRequest, 'command'> & { command: HeldCommand };
export type HeldApproval = Omit<Approval, 'intentDisplay'> & {
  intentDisplay: WithStoredText<Approval['intentDisplay']>;
};

/** A record as the state holds it: the contract's shape, but with large content left in its blob. */
export type HeldRecord =
  | HeldDraft
  | HeldPayload
  | HeldRequest
  | HeldApproval
  | RecordOf<
      | 'binding'
      | 'grant'
      | 'connection'
      | 'confirmation'
      | 'receipt'
      | 'upload'
      | 'queueItem'
      | 'nativeDecision'
      | 'stop'
      | 'cohortProof'
      | 'effectReport'
      | 'turnProof'
    >;

export interface AddressedRecord {
  record: HeldRecord;
  /** The one actor who may see it, or null for every observer. */
  owner: string | null;
}

/** In the order of sending: a record comes after those that it names, and a receipt after what it reports. */
const LISTS = [
  'grants',
  'connections',
  'requests',
  'confirmations',
  'uploads',
  'drafts',
  'payloads',
  'queue',
  'decisions',
  'approvals',
  'evidence',
  'stops',
] as const;

export function openRecords(conversation: Conversation): AddressedRecord[] {
  return changedRecords(null, conversation);
}

/** Evolving shares all that it leaves alone, so a changed record is one that is not the same object as before. */
export function changedRecords(before: Conversation | null, after: Conversation): AddressedRecord[] {
  const records = [
    ...LISTS.flatMap((list) => added(before?.[list], after[list])),
    ...(before?.binding === after.binding ? [] : [after.binding]),
    ...added(before?.receipts, after.receipts),
  ];
  return records.map((record) => ({ record, owner: ownerOf(after, record) }));
}

/** One append both requests a stop and fences it. Whoever watches live is shown each step. */
export function withRequestedStops(records: AddressedRecord[]): AddressedRecord[] {
  return records.flatMap((addressed) => {
    const { record, owner } = addressed;
    if (record.kind !== 'stop' || record.state !== 'fenced') return [addressed];
    return [
      { record: { ...record, state: 'requested', queueDrafts: [], queueFailures: [] }, owner },
      addressed,
    ];
  });
}

export function visibleTo(actor: string, records: AddressedRecord[]): HeldRecord[] {
  return records.filter(({ owner }) => owner === null || owner === actor).map(({ record }) => record);
}

function added(before: HeldRecord[] | undefined, after: HeldRecord[]): HeldRecord[] {
  if (before === after) return [];
  const unchanged = new Set(before);
  return after.filter((record) => !unchanged.has(record));
}

function ownerOf(conversation: Conversation, record: HeldRecord): string | null {
  switch (record.kind) {
    case 'grant':
    case 'request':
    case 'confirmation':
    case 'draft':
    case 'frozenPayload':
      return record.actor;
    case 'upload':
      return record.state === 'sent' ? null : record.actor;
    case 'receipt':
      return byId(conversation.requests, record.request).actor;
    default:
      return null;
  }
}
