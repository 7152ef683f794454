import { BEFORE_FIRST_EVENT, type Position } from '../event-log.js';

/** It has one note from before the copy and one from after. They have no envelope, so no reader is given them. */
export const COPY_STREAM = 'decklog-copy';

/**
 * Copied events keep their positions, since clients hold those in cursors. An embedded log counts events and
 * EventStoreDB counts bytes, so whatever is appended after the copy still has a higher position than all of it.
 */
export interface CopyNote {
  /** The id of the embedded log's first event. */
  source: string;
  /** The position of the last copied event. Null while the copy is under way. */
  through: Position | null;
  /** Where the note itself lies in the database. */
  offset: number;
}

/** The database knows nothing of a copied position, so a follower amid the copy starts over and skips. */
export function offsetToFollowFrom(after: Position, copy: CopyNote | undefined): number {
  if (!copy) return after;
  if (copy.through === null || after < copy.through) return BEFORE_FIRST_EVENT;
  return after === copy.through ? copy.offset : after;
}
