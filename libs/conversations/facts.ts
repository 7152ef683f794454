import type { ApprovalFact } from './approvals/approval-facts.js';
import type { CatalogueFact, ConversationCreated } from './catalogue/catalogue-facts.js';
import type { CheckoutFact } from './checkout/checkout-facts.js';
import type { CompactionFact } from './compaction/compaction-facts.js';
import type { ConfirmationFact } from './confirmations/confirmation-facts.js';
import type { ControlFact } from './control/control-facts.js';
import type { DraftFact } from './drafts/draft-facts.js';
import type { GrantFact } from './grants/grant-facts.js';
import type { ImportFact } from './imports/import-facts.js';
import type { MessageFact } from './messages/message-facts.js';
import type { PolicyFact } from './policy/policy-facts.js';
import type { QueueFact } from './queue/queue-facts.js';
import type { RequestFact } from './requests/request-facts.js';
import type { RunFact } from './runs/run-facts.js';
import type { StopFact } from './stops/stop-facts.js';
import type { UploadFact } from './uploads/upload-facts.js';

export type LaterFact =
  | ApprovalFact
  | CatalogueFact
  | CheckoutFact
  | CompactionFact
  | ConfirmationFact
  | ControlFact
  | DraftFact
  | GrantFact
  | ImportFact
  | MessageFact
  | PolicyFact
  | QueueFact
  | RequestFact
  | RunFact
  | StopFact
  | UploadFact;

/** `observed` is the number of the host's observation that a fact came from, by which a repeat of it is known. */
export type Fact = (ConversationCreated | LaterFact) & { observed?: number };
