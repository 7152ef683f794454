// The bytes are kept on the value. In a WeakMap they would last until the next full collection, and bring it on sooner.
const WHOLE = Symbol('json');
const EACH = Symbol('json of each item');
const COMMA = Buffer.from(',');

interface Serialised {
  [WHOLE]?: Buffer;
  [EACH]?: Buffer[];
}

/** The data and metadata of a new event are hashed, measured and stored, and never change meanwhile. */
export function jsonOf(value: object): Buffer {
  return (value as Serialised)[WHOLE] ?? kept(value, WHOLE, serialise(value));
}

/**
 * For a list whose items a read model stores one by one. A payload that has it as a field reuses these bytes,
 * so both must be plain JSON, and must not change afterwards.
 */
export function jsonOfEach(list: object[]): Buffer[] {
  return itemsOf(list) ?? kept(list, EACH, list.map(plainJson));
}

export function serialisedAs<Value extends object>(value: Value, json: string | Buffer): Value {
  kept(value, WHOLE, typeof json === 'string' ? Buffer.from(json) : json);
  return value;
}

export function jsonSize(value: object): number {
  return (value as Serialised)[WHOLE]?.length ?? Buffer.byteLength(JSON.stringify(value));
}

/** The JSON list of items that are JSON already, in pieces to concatenate. */
export function jsonList(items: Buffer[]): Buffer[] {
  return [Buffer.from('['), ...items.flatMap((item) => [COMMA, item]).slice(1), Buffer.from(']')];
}

function serialise(value: object): Buffer {
  if (!Object.values(value).some(itemsOf)) return plainJson(value);
  const pieces = Object.entries(value)
    .filter(([, field]) => field !== undefined)
    .flatMap(([key, field], index) => {
      const items = itemsOf(field);
      const heading = Buffer.from(`${index === 0 ? '{' : ','}${JSON.stringify(key)}:`);
      return [heading, ...(items ? jsonList(items) : [plainJson(field)])];
    });
  return Buffer.concat([...pieces, Buffer.from('}')]);
}

function itemsOf(field: unknown): Buffer[] | undefined {
  return Array.isArray(field) ? (field as Serialised)[EACH] : undefined;
}

function plainJson(value: unknown): Buffer {
  return Buffer.from(JSON.stringify(value));
}

/** It is not enumerable, so no copy of the value has it. A frozen value is serialised each time. */
function kept<Bytes>(value: object, key: symbol, bytes: Bytes): Bytes {
  Reflect.defineProperty(value, key, { value: bytes });
  return bytes;
}
