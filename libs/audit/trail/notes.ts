import type { AuditAction } from '../../contracts/index.js';
import type { StoredText } from '../../conversations/index.js';

/** Something that belongs in the audit log. */
export interface Deed {
  action: AuditAction;
  detail: StoredText;
  /** Only where it is not the actor of the event. */
  actor?: string;
  rule?: string | null;
  outcome?: string;
  /** The id, within its stream, by which its ending will name it. */
  subject?: string;
  /** The subject of the prompt that led to it. */
  turn?: string;
}

/** How the latest deed with this subject ended. */
export interface Ending {
  ends: string;
  outcome: string;
  /** Changes nothing unless the outcome so far is this. */
  replacing?: string;
}

export type Note = Deed | Ending;
