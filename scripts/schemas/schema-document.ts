import type { TSchema } from '@sinclair/typebox';

export interface DocumentSource {
  file: string;
  title: string;
  description: string;
  root: object;
  /** Each is written once under `$defs`, and referred to wherever else it occurs. */
  definitions: Record<string, TSchema>;
}

/** The text of a standard JSON Schema 2020-12 file. */
export function renderSchema({ title, description, root, definitions }: DocumentSource): string {
  const names = new Map(Object.entries(definitions).map(([name, schema]) => [JSON.stringify(schema), name]));

  function standard(schema: object): object {
    const text = JSON.stringify(schema, (key, value: unknown) => {
      if (key === '' || typeof value !== 'object' || value === null) return value;
      // Only ajv knows this keyword. It shortens error messages, and `oneOf` decides the same without it.
      if (key === 'discriminator' && 'propertyName' in value) return undefined;
      const name = names.get(JSON.stringify(value));
      return name === undefined ? value : { $ref: `#/$defs/${name}` };
    });
    return JSON.parse(text) as object;
  }

  const document = {
    $schema: 'https://json-schema.org/draft/2020-12/schema',
    title,
    description,
    ...standard(root),
    $defs: Object.fromEntries(Object.entries(definitions).map(([name, schema]) => [name, standard(schema)])),
  };
  return `${JSON.stringify(document, null, 2)}\n`;
}
