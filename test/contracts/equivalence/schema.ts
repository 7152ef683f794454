import { Ajv2020 } from 'ajv/dist/2020.js';
import { fullFormats } from 'ajv-formats/dist/formats.js';

/** The keywords that cases are made from. */
export interface Schema {
  $ref?: string;
  $defs?: Record<string, Schema>;
  type?: string | string[];
  const?: unknown;
  enum?: unknown[];
  minimum?: number;
  maximum?: number;
  minLength?: number;
  maxLength?: number;
  pattern?: string;
  format?: string;
  items?: Schema;
  minItems?: number;
  maxItems?: number;
  uniqueItems?: boolean;
  properties?: Record<string, Schema>;
  required?: string[];
  oneOf?: Schema[];
  anyOf?: Schema[];
  allOf?: Schema[];
  if?: Schema;
  then?: Schema;
  else?: Schema;
}

export const ROOT = '#';

/** The report contracts name Rust's integer types as formats. Their `minimum` says the rest. */
const UNSIGNED_FORMATS = {
  uint: true,
  uint64: true,
  uint32: { type: 'number', validate: (value: number) => value < 2 ** 32 },
} as const;

/** A schema file, read by a validator that knows the standard's keywords and no others. */
export class SchemaFile {
  private readonly ajv = new Ajv2020({
    strictTypes: false,
    code: { optimize: false },
    formats: { ...fullFormats, ...UNSIGNED_FORMATS },
  });
  private readonly validators = new Map<Schema, (value: unknown) => boolean>();

  constructor(private readonly root: Schema) {
    this.ajv.addSchema({ ...root, $id: 'file' });
  }

  definition(name: string): Schema {
    const schema = name === ROOT ? this.root : this.root.$defs?.[name];
    if (!schema) throw new Error(`The schema has no definition "${name}".`);
    return schema;
  }

  resolve(schema: Schema): Schema {
    return schema.$ref ? this.resolve(this.definition(schema.$ref.replace('#/$defs/', ''))) : schema;
  }

  /** The alternatives of a union, or else the schema alone. */
  branches(schema: Schema): Schema[] {
    const resolved = this.resolve(schema);
    const { oneOf, anyOf, type } = resolved;
    if (Array.isArray(type)) return type.map((one) => ({ ...resolved, type: one }));
    return (oneOf ?? anyOf)?.flatMap((branch) => this.branches(branch)) ?? [resolved];
  }

  accepts(schema: Schema, value: unknown): boolean {
    let validate = this.validators.get(schema);
    if (!validate) {
      const text = JSON.stringify(schema === this.root ? { $ref: 'file' } : schema);
      validate = this.ajv.compile(JSON.parse(text.replaceAll('"#/$defs/', '"file#/$defs/')) as object);
      this.validators.set(schema, validate);
    }
    return validate(value);
  }
}

export function conditionalsOf(schema: Schema): (Schema & { if: Schema })[] {
  return [schema, ...(schema.allOf ?? [])].filter((rule): rule is Schema & { if: Schema } => !!rule.if);
}
