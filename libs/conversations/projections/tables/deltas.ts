import type { ChatEvent, WholeBlock } from '../../../contracts/index.js';
import type { StreamedText } from '../../domain/state/events.js';
import { byId } from '../../domain/state/queries.js';
import { wholeBlockOf } from '../../domain/turns/messages.js';
import type { Feed } from '../feed/feed-writer.js';
import { update } from '../feed/messages.js';

/** Nearly all of a delta repeats the chat event that opened its message. This is the rest. */
type Delta = [
  createdAt: string,
  opening: number,
  text: string,
  block: number,
  /** Left out for the commonest, a `text-delta`. */
  type?: ChatEvent['type'],
  updateMode?: ChatEvent['updateMode'],
];

/** Deltas with no other event between them. They share a row, which is written when the last is known. */
export interface DeltaRun {
  /** The sequence of the first. */
  sequence: number;
  controllerGeneration: number;
  deltas: Delta[];
}

/** `openings` are those of the feed. */
export function deltaOf(event: StreamedText, at: string, openings: Feed['openings']): Delta {
  const { sequence } = byId(openings, event.message);
  if (event.type === 'tool-output-streamed') return [at, sequence, event.text, 0, 'tool-update', event.mode];
  const { text, block, kind } = event;
  return kind === 'text' ? [at, sequence, text, block] : [at, sequence, text, block, `${kind}-delta`];
}

/** The chat events of a run, just as they were announced. */
export function eventsIn(run: DeltaRun, eventAt: (sequence: number) => ChatEvent): ChatEvent[] {
  const openings = new Map<number, ChatEvent>();
  return run.deltas.map(
    ([createdAt, opened, text, block, type = 'text-delta', updateMode = 'append'], index) => {
      const opening = openings.get(opened) ?? eventAt(opened);
      openings.set(opened, opening);
      const sequence = run.sequence + index;
      const id = `${opening.streamEpoch}.${sequence}`;
      const target = { ...opening.target, controllerGeneration: run.controllerGeneration };
      const [begun] = opening.content;
      const delta: WholeBlock =
        type === 'tool-update' && begun?.type === 'tool-call'
          ? { type: 'tool-result', call: begun.call, text, isError: false }
          : wholeBlockOf({ kind: type === 'text-delta' ? 'text' : 'thinking', block, text });
      return { ...opening, id, target, sequence, type, createdAt, ...update(delta, block, updateMode) };
    },
  );
}
