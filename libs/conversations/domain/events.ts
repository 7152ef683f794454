import type { ApprovalEvent } from './approvals/approval-events.js';
import type { CatalogueEvent, ConversationCreated } from './catalogue/catalogue-events.js';
import type { CheckoutEvent } from './checkout/checkout-events.js';
import type { CompactionEvent } from './compaction/compaction-events.js';
import type { ConfirmationEvent } from './confirmations/confirmation-events.js';
import type { ControlEvent } from './control/control-events.js';
import type { DraftEvent } from './drafts/draft-events.js';
import type { GrantEvent } from './grants/grant-events.js';
import type { ImportEvent } from './imports/import-events.js';
import type { MessageEvent } from './messages/message-events.js';
import type { PolicyEvent } from './policy/policy-events.js';
import type { QueueEvent } from './queue/queue-events.js';
import type { RequestEvent } from './requests/request-events.js';
import type { RunEvent } from './runs/run-events.js';
import type { StopEvent } from './stops/stop-events.js';
import type { UploadEvent } from './uploads/upload-events.js';

export type LaterEvent =
  | ApprovalEvent
  | CatalogueEvent
  | CheckoutEvent
  | CompactionEvent
  | ConfirmationEvent
  | ControlEvent
  | DraftEvent
  | GrantEvent
  | ImportEvent
  | MessageEvent
  | PolicyEvent
  | QueueEvent
  | RequestEvent
  | RunEvent
  | StopEvent
  | UploadEvent;

/** `observed` is the number of the host's observation that an event came from, by which a repeat of it is known. */
export type ConversationEvent = (ConversationCreated | LaterEvent) & { observed?: number };
