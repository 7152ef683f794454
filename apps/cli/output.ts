import { plainLine, plainLines } from '../../libs/contracts/executions/text.js';

export interface OutputFlags {
  json?: boolean;
}

export const JSON_FLAG = ['--json', 'print JSON'] as const;

export type Cell = string | number | boolean | null | undefined;

/** These reorder what a terminal shows. */
const DIRECTION_MARKS = /[\u202a-\u202e\u2066-\u2069]/g;
/** What `JSON.stringify` leaves as it is, and a terminal acts on. */
const UNESCAPED_CONTROLS = /[\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Text that others wrote, made unable to move the cursor, recolour or retitle a terminal. Line ends stay. */
export function neutralise(text: string): string {
  return plainLines(text).replace(DIRECTION_MARKS, '');
}

/** One line of JSON that parses to the same value, and that a terminal only shows. */
export function jsonLine(value: unknown): string {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value).replace(UNESCAPED_CONTROLS, escape);
}

/** Prints the value as JSON if that was asked for, and otherwise as described, neutralised. */
export function print<Value>({ json }: OutputFlags, value: Value, describe: (value: Value) => string): void {
  console.log(json ? jsonLine(value) : neutralise(describe(value)));
}

/** A line for each item under a line of headings, as in `table(actors, { ID: (actor) => actor.id })`. */
export function table<Item>(items: readonly Item[], columns: Record<string, (item: Item) => Cell>): string {
  const cellsOf = (item: Item): Cell[] => Object.values(columns).map((cell) => cell(item));
  return aligned([Object.keys(columns), ...items.map(cellsOf)]);
}

/** A line for each field that has a value. */
export function fields(values: Record<string, Cell>): string {
  return aligned(Object.entries(values).filter(([, value]) => value !== undefined && value !== null));
}

function aligned(rows: Cell[][]): string {
  const texts = rows.map((row) => row.map((cell) => plainLine(String(cell ?? '-')).replaceAll('\t', ' ')));
  const widths: number[] = [];
  for (const row of texts)
    row.forEach(({ length }, column) => (widths[column] = Math.max(widths[column] ?? 0, length)));
  const lineOf = (row: string[]): string =>
    row.map((text, column) => text.padEnd(widths[column] ?? 0)).join('  ');
  return texts.map((row) => lineOf(row).trimEnd()).join('\n');
}
