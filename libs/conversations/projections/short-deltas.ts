import type { ChatEvent } from '../../contracts/index.js';

/**
 * Most events are deltas, and nearly all of a delta repeats the event that opened its message.
 * So a row holds only the rest.
 */
type ShortDelta = [
  type: ChatEvent['type'],
  controllerGeneration: number,
  contentIndex: ChatEvent['contentIndex'],
  updateMode: ChatEvent['updateMode'],
  content: ChatEvent['content'],
  createdAt: string,
];

export function isDelta({ type }: ChatEvent): boolean {
  return type === 'text-delta' || type === 'thinking-delta' || type === 'tool-update';
}

export function shorten({ type, target, contentIndex, updateMode, content, createdAt }: ChatEvent): string {
  const short: ShortDelta = [type, target.controllerGeneration, contentIndex, updateMode, content, createdAt];
  return JSON.stringify(short);
}

export function restore(short: string, sequence: number, opening: ChatEvent): ChatEvent {
  const [type, controllerGeneration, contentIndex, updateMode, content, createdAt] = JSON.parse(
    short,
  ) as ShortDelta;
  const id = `${opening.streamEpoch}.${sequence}`;
  const target = { ...opening.target, controllerGeneration };
  return { ...opening, id, target, sequence, type, contentIndex, updateMode, content, createdAt };
}
