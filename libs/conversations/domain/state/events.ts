import type { ApprovalEvent } from '../turns/approvals.js';
import type { CatalogueEvent, ConversationCreated } from '../lifecycle/lifecycle.js';
import type { CheckoutEvent } from '../turns/checkout.js';
import type { CompactionEvent } from '../turns/compaction.js';
import type { ConfirmationEvent } from '../stops/confirmations.js';
import type { ControlEvent } from '../access/connections.js';
import type { DraftEvent } from '../prompts/drafts.js';
import type { GrantEvent } from '../access/grants.js';
import type { ImportEvent } from '../lifecycle/imports.js';
import type { MessageEvent } from '../turns/messages.js';
import type { PolicyEvent } from '../turns/policy.js';
import type { QueueEvent } from '../prompts/queue.js';
import type { RequestEvent } from '../requests/admission.js';
import type { RunEvent } from '../runs/runs.js';
import type { StopEvent } from '../stops/begin-stop.js';
import type { UploadEvent } from '../prompts/uploads.js';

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
