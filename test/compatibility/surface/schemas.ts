import { recordSchemas } from '../../../libs/contracts/index.js';
import { note, type Surface } from './surface.js';

/** JSON Schema, and three keywords for what only TypeScript has: `parameters`, `returns` and `of`. */
export interface Schema {
  type?: string;
  const?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  properties?: Record<string, Schema>;
  patternProperties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  parameters?: Schema;
  returns?: Schema;
  of?: Schema;
  [keyword: string]: unknown;
}

/** Seen from the program. */
export type Direction = 'sent' | 'received';

const CONSTRAINTS = /^(min|max)[A-Zi]|^(pattern|format|uniqueItems|allOf|if|then|else|not)$/;
const TAGS = ['kind', 'event', 'operation', 'type'];

/** A record is only named, since each is described once, with the frames. */
export function noteSchema(surface: Surface, place: string, schema: Schema, direction: Direction): void {
  const shapes = alternativesOf(schema).map((shape) => {
    const [kind, ...others] = valuesOf(shape.properties?.kind);
    const isRecord = others.length === 0 && Object.hasOwn(recordSchemas, String(kind));
    return isRecord ? { const: { record: kind } } : shape;
  });
  noteShapes(surface, place, shapes, direction);
}

export function noteShapes(surface: Surface, place: string, shapes: Schema[], direction: Direction): void {
  const values = shapes.flatMap(valuesOf);
  const types = shapes.filter((shape) => valuesOf(shape).length === 0).map(({ type }) => type ?? 'anything');
  if (direction === 'sent') {
    note(surface, place, ...[...types, ...values.map(spelled)].map((one) => `takes ${one}`));
  } else {
    // One trait for all, since a reader is broken by another type, though not by another value or variant.
    const all = [...new Set([...types, ...values.map((value) => typeof value)])].sort();
    note(surface, place, `is ${all.join(' or ')}`, ...values.map((value) => `can be ${spelled(value)}`));
  }
  for (const shape of shapes) {
    const tag = TAGS.map((name) => valuesOf(shape.properties?.[name])).find(({ length }) => length === 1);
    noteParts(surface, tag ? `${place}[${tag[0]}]` : place, shape, direction);
  }
}

function noteParts(surface: Surface, place: string, shape: Schema, direction: Direction): void {
  const { properties = {}, required = [], patternProperties = {}, items, parameters, returns, of } = shape;
  note(surface, place);
  if (direction === 'sent') {
    for (const [keyword, value] of Object.entries(shape)) {
      if (CONSTRAINTS.test(keyword)) note(surface, place, `needs ${keyword} ${JSON.stringify(value)}`);
      if (keyword === 'default') note(surface, place, `defaults to ${spelled(value)}`);
    }
    note(surface, place, ...required.map((name) => `needs .${name}`));
  }
  for (const [name, field] of Object.entries(properties)) {
    noteSchema(surface, `${place}.${name}`, field, direction);
    if (direction === 'received' && required.includes(name))
      note(surface, `${place}.${name}`, 'always there');
  }
  for (const field of Object.values(patternProperties)) noteSchema(surface, `${place}.*`, field, direction);
  if (items) noteSchema(surface, `${place}[]`, items, direction);
  if (of) noteSchema(surface, `${place} of`, of, direction);
  if (parameters) noteSchema(surface, `${place}()`, parameters, direction === 'sent' ? 'received' : 'sent');
  if (returns) noteSchema(surface, `${place} gives`, returns, direction);
}

function alternativesOf(schema: Schema): Schema[] {
  const { anyOf, oneOf, ...common } = schema;
  return (anyOf ?? oneOf)?.flatMap((one) => alternativesOf({ ...common, ...one })) ?? [schema];
}

function valuesOf(schema: Schema = {}): unknown[] {
  return 'const' in schema ? [schema.const] : (schema.enum ?? []);
}

function spelled(value: unknown): string {
  return JSON.stringify(value).replaceAll('"', "'");
}
