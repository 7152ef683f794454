import type { Static } from '@sinclair/typebox';
import { Approval, NativeDecision } from './approvals.js';
import { Binding, CatalogueItem, ClientView, Confirmation, Connection, Grant } from './control.js';
import { ChatEvent, Cursor, Entry, Page } from './history.js';
import { Draft, DraftListing, FrozenPayload, QueueItem, Upload } from './prompts.js';
import { AdmittedRequest, ClientRequest, Receipt } from './requests.js';
import { CohortProof, EffectReport, Stop, TurnProof } from './stops.js';

export const recordSchemas = {
  binding: Binding,
  grant: Grant,
  connection: Connection,
  confirmation: Confirmation,
  clientView: ClientView,
  catalogueItem: CatalogueItem,
  clientRequest: ClientRequest,
  request: AdmittedRequest,
  receipt: Receipt,
  upload: Upload,
  draft: Draft,
  draftListing: DraftListing,
  frozenPayload: FrozenPayload,
  queueItem: QueueItem,
  entry: Entry,
  event: ChatEvent,
  cursor: Cursor,
  page: Page,
  approval: Approval,
  nativeDecision: NativeDecision,
  stop: Stop,
  cohortProof: CohortProof,
  effectReport: EffectReport,
  turnProof: TurnProof,
};

export type RecordKind = keyof typeof recordSchemas;
export type ChatRecord = Static<(typeof recordSchemas)[RecordKind]>;
export type RecordOf<K extends RecordKind> = Extract<ChatRecord, { kind: K }>;
