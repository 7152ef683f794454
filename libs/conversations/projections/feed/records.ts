import { isDeepStrictEqual } from 'node:util';
import type { AdmittedRequest, Approval, Binding, Receipt, RecordOf } from '../../../contracts/index.js';
import type { Conversation } from '../../domain/state/conversation.js';
import { byId } from '../../domain/state/queries.js';
import type { HeldCommand, WithStoredText } from '../../domain/state/shapes.js';

export type HeldApproval = Omit<Approval, 'intentDisplay'> & {
  intentDisplay: WithStoredText<Approval['intentDisplay']>;
};

/** The records that no rule reads, and that the feed makes by itself. */
export type FeedRecord =
  | (Omit<AdmittedRequest, 'command'> & { command: HeldCommand })
  | HeldApproval
  | RecordOf<'receipt' | 'nativeDecision' | 'stop' | 'cohortProof' | 'effectReport' | 'turnProof'>;

/** A record in the contract's shape, but with large content left in its blob. */
export type HeldRecord = FeedRecord | Binding | Conversation[(typeof STATE_LISTS)[number]][number];

export interface AddressedRecord {
  record: HeldRecord;
  /** The one actor who may see it, or null for every observer. */
  owner: string | null;
}

/** The records that rules read are in the state, and are sent as they are there. */
const STATE_LISTS = [
  'grants',
  'connections',
  'confirmations',
  'uploads',
  'drafts',
  'payloads',
  'queue',
] as const;

/** A record is sent after those that it names, and a receipt after what it reports. */
const ORDER: HeldRecord['kind'][] = [
  'grant',
  'connection',
  'request',
  'confirmation',
  'upload',
  'draft',
  'frozenPayload',
  'queueItem',
  'nativeDecision',
  'approval',
  'effectReport',
  'cohortProof',
  'turnProof',
  'stop',
  'binding',
  'receipt',
];

/** A conversation's open records at one time. */
interface Open {
  conversation: Conversation | null;
  records: FeedRecord[];
}

export function openRecords(
  conversation: Conversation,
  { records }: Pick<Open, 'records'>,
): AddressedRecord[] {
  return changedRecords({ conversation: null, records: [] }, { conversation, records });
}

export function changedRecords(
  before: Open,
  after: Open & { conversation: Conversation },
): AddressedRecord[] {
  const [earlier, later] = [before.conversation, after.conversation];
  return [
    ...STATE_LISTS.flatMap((list) => changedIn<HeldRecord>(earlier?.[list], later[list])),
    ...changedIn(earlier ? [earlier.binding] : [], [later.binding]),
    ...changedIn(before.records, after.records),
  ]
    .sort((one, other) => ORDER.indexOf(one.kind) - ORDER.indexOf(other.kind))
    .map((record) => ({ record, owner: ownerOf(record, after.records) }));
}

/** Those that are new, or differ from what they were. */
export function changedIn<Item extends { id: string }>(before: Item[] | undefined, after: Item[]): Item[] {
  if (before === after) return [];
  const [was, is] = differingParts(before ?? [], after);
  const earlier = new Map(was.map((item) => [item.id, item]));
  return is.filter((item) => !isDeepStrictEqual(earlier.get(item.id), item));
}

/** Each list without the start and the end that they share. A decision changes few items, however long the list. */
export function differingParts<Item>(before: Item[], after: Item[]): [Item[], Item[]] {
  const shorter = Math.min(before.length, after.length);
  let [start, end] = [0, 0];
  while (start < shorter && before[start] === after[start]) start += 1;
  while (start + end < shorter && before[before.length - 1 - end] === after[after.length - 1 - end]) end += 1;
  return [before.slice(start, before.length - end), after.slice(start, after.length - end)];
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

function ownerOf(record: HeldRecord, others: FeedRecord[]): string | null {
  if (record.kind === 'receipt') return ownerOf(byId(others, record.request), others);
  const isShared =
    record.kind === 'connection' ||
    record.kind === 'queueItem' ||
    (record.kind === 'upload' && record.state === 'sent');
  return 'actor' in record && !isShared ? record.actor : null;
}

export function receiptId(request: string): string {
  return `${request}.receipt`;
}

export function newReceipt(fields: Omit<Receipt, 'version' | 'kind' | 'revision' | 'event'>): Receipt {
  return { version: 2, kind: 'receipt', ...fields, revision: 1, event: null };
}
