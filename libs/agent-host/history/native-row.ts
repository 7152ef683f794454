import type { MessageRole, WholeBlock } from '../../contracts/index.js';

/** JSON from a file, of which nothing is known until it is looked at. */
export type Fields = Record<string, unknown>;

export interface EmbeddedFile {
  type: 'file';
  mimeType: string;
  base64: string;
}

/** Its calls still have the harness's own ids and names. */
export type NativeBlock = WholeBlock | EmbeddedFile;

export interface NativeMessage {
  role: MessageRole;
  blocks: NativeBlock[];
}

/**
 * What a row means for the shape of a history. A `turn` is a prompt or a reply: only where one of those has been
 * left behind is there a true branch. An `aside` can open such a branch, but leaves none behind. A `follower`,
 * such as a tool's result, does neither, however many children its parent has.
 */
export type Bearing = 'turn' | 'aside' | 'follower';

export interface RowMeaning {
  bearing: Bearing;
  messages: NativeMessage[];
  /** What the harness shows in their place, where that is something else. */
  shown?: NativeMessage[];
  /** What the harness needs of it to go on. Every row that has messages has this too. */
  copy: Fields | null;
  /** The same on each of the rows that make up one reply. */
  reply?: string;
  title?: string;
}

export interface NativeRow extends RowMeaning {
  id: string | undefined;
  /** Null at a root. A row that names none follows the one before it. */
  parent: string | null | undefined;
  /** Set on a subagent's row that lies among those of its parent. */
  subagent?: string;
  time: unknown;
}

export type Warn = (problem: string) => void;

export interface RowReader {
  read(fields: Fields, warn: Warn): NativeRow;
}

/** A row that says nothing, though others may hang from it. */
export const SILENT: RowMeaning = { bearing: 'follower', messages: [], copy: null };

export function fieldsOf(value: unknown): Fields {
  return typeof value === 'object' && value !== null ? (value as Fields) : {};
}

export function stringOf(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? value : undefined;
}

export function notices(text: unknown): NativeMessage[] {
  return typeof text === 'string' && text !== ''
    ? [{ role: 'notice', blocks: [{ type: 'text', text }] }]
    : [];
}

/** Its content is left out, since it could be a system prompt. */
export function unknownRow(kind: string, name: unknown, warn: Warn): RowMeaning {
  warn(
    typeof name === 'string'
      ? `A row of the unknown ${kind} ${JSON.stringify(name.slice(0, 80))} was left out.`
      : `A row with no ${kind} was left out.`,
  );
  return SILENT;
}

/** Takes ISO text or epoch milliseconds. */
export function timeOf(value: unknown): string | undefined {
  const date = new Date(typeof value === 'string' || typeof value === 'number' ? value : NaN);
  const year = date.getUTCFullYear();
  return year >= 0 && year <= 9999 ? date.toISOString() : undefined;
}
