export { shownIntent } from './approvals/approvals.js';
export { amendConversation, catalogueItem, createConversation } from './catalogue/catalogue.js';
export {
  checkoutRefOf,
  noteWorktreeRemoved,
  requestWorktreeRemoval,
  sharesFolder,
} from './checkout/checkout.js';
export { diffSpan } from './checkout/diff-span.js';
export { requestCompaction, requireCompacted, runningCompaction } from './compaction/compaction.js';
export { channelRef, connect, disconnect, findConnection } from './control/connections.js';
export type { Channel } from './control/control-facts.js';
export { conversationStreams } from './conversation-streams.js';
export { byId, type Conversation, type Moment } from './conversation.js';
export type { Fact } from './facts.js';
export {
  activeGrant,
  issueGrant,
  noSuchConversation,
  requireCreatorOrAdmin,
  requireObserver,
  revokeGrant,
} from './grants/grants.js';
export { importBlob, isReadOnlyImport, sourceEpochOf } from './imports/import-facts.js';
export * from './imports/imports.js';
export { noteLostHistory } from './messages/lost-history.js';
export { notice } from './messages/messages.js';
export { policyOf, switchPolicy } from './policy/policy.js';
export { holdPrompt } from './queue/queue.js';
export { runningPrompt, waitingPrompts } from './queue/queue-states.js';
export * from './read-model/blob-content.js';
export * from './read-model/conversation-read-model.js';
export * from './read-model/draft-listing.js';
export * from './read-model/draft-text.js';
export type { SerialisedEvent } from './read-model/event-table.js';
export type { ImportStretch } from './read-model/import-tables.js';
export type { Listing, ListingChange } from './read-model/listing-table.js';
export * from './read-model/pages.js';
export { placeAfter, type EarlierRequest, type RecordPlace } from './read-model/record-table.js';
export {
  changedRecords,
  openRecords,
  visibleTo,
  type AddressedRecord,
  type HeldRecord,
} from './records/held-records.js';
export type { StoredText } from './records/stored-text.js';
export { admit, recordRefusal, type Submission } from './requests/admission.js';
export { Refusal, type Lookups } from './requests/admitted.js';
export { clientView } from './requests/client-view.js';
export { newReceipt, receiptId } from './requests/request-facts.js';
export { nextDutyAt, performDueDuty, type HostReach, type Vantage } from './runs/duties.js';
export { owedEffects, type OwedEffect } from './runs/effects.js';
export { observe } from './runs/observations.js';
export { groupText, observeGroup } from './runs/waiting-text.js';
export { requireController, resetNativeSession } from './runs/recovery.js';
export type { Placement } from './runs/reservation.js';
export { forceStopUnasked } from './stops/begin-stop.js';
export { attestStopped } from './stops/conclude-stop.js';
export { recordEmergencyStop, requireRightToStop } from './stops/emergency-stop.js';
