import type { Mark, ToolOutcome } from '../../../contracts/index.js';
import type { ConversationEvent } from '../../domain/state/events.js';
import type { ConversationStep } from '../conversations.js';

/** Where a conversation's marks have got to. */
export interface MarkMemory {
  lastMessage: string | null;
  /** The calls that have not ended, each with the harness's word on it once there is one. */
  openCalls: Record<string, ToolOutcome | 'blocked' | null>;
  /** An answer that ended while its turn was being stopped. It is whole if the turn finishes all the same. */
  doubtfulAnswer: string | null;
  /** The mark of the latest retries. */
  retryMark: string | null;
}

export function noMarks(): MarkMemory {
  return { lastMessage: null, openCalls: {}, doubtfulAnswer: null, retryMark: null };
}

export type EventOf<Type> = Extract<ConversationEvent, { type: Type }>;
export type NewMark<One = Mark> = One extends Mark ? Omit<One, 'after' | 'at'> : never;
type MarkOf<Type> = Extract<Mark, { type: Type }>;

/** Gathers the marks that one decision makes or changes, and brings `memory` up to date. */
export class MarkWriter {
  readonly changed = new Map<string, Mark>();

  constructor(
    readonly step: ConversationStep,
    readonly memory: MarkMemory,
    private readonly stored: (id: string) => Mark | undefined,
  ) {}

  get actor(): string {
    return this.step.last.metadata.actor;
  }

  /** A mark follows whatever ended before its last change, as a stop follows the answer that it cut off. */
  put(mark: NewMark): void {
    const at = this.find(mark.type, mark.id)?.at ?? this.step.at;
    this.changed.set(mark.id, { ...mark, after: this.memory.lastMessage, at });
  }

  find<Type extends Mark['type']>(type: Type, id: string | null): MarkOf<Type> | undefined {
    const mark = id === null ? undefined : (this.changed.get(id) ?? this.stored(id));
    return mark?.type === type ? (mark as MarkOf<Type>) : undefined;
  }
}
