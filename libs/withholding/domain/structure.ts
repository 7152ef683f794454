import * as imports from '../../contracts/imports.js';
import * as contracts from '../../contracts/index.js';
import * as search from '../../contracts/search.js';
import * as tasks from '../../contracts/tasks/index.js';
import * as usage from '../../contracts/usage-report.js';

/** These hold JSON whose shape a caller chose, so all of it is content, keys too. */
const FREE_FORM = new Set(['input', 'output', 'inputSchema']);

/** Names, times and links that a contract calls plain text in some place, or that none describes. */
const UNDECLARED = `id role type outcome state code capability events position schema_version protocol_version
  actor by madeBy promptedBy exportedBy branch workspace server executions execution_id event_id
  correlation correlation_id causation nextCursor token url link self cancel events websocket cockpit
  at timestamp created_at started_at finished_at day from to timeZone`;

interface Schema {
  type?: string | string[];
  properties?: Record<string, Schema>;
  items?: Schema;
  anyOf?: Schema[];
  oneOf?: Schema[];
}

/** Finding them walks every contract, which a server that withholds nothing need never do. */
let nameFields: Set<string> | undefined;

export function isFreeForm(field: string): boolean {
  return FREE_FORM.has(field);
}

/** Whether programs go by this value, as by an id, a state or a time. A field that is not known here holds content. */
export function isName(field: string, value: string): boolean {
  nameFields ??= new Set([
    ...UNDECLARED.split(/\s+/),
    ...declaredNames([contracts, imports, search, tasks, usage]),
  ]);
  return nameFields.has(field) && !/\s/.test(value);
}

/** The fields whose strings have a pattern or a fixed set of values, in every contract that has them. */
function declaredNames(modules: object[]): string[] {
  const schemas = new Set<object>(modules);
  const isNameEverywhere = new Map<string, boolean>();
  // A set gives what is added while it is walked.
  for (const schema of schemas) {
    for (const inner of Object.values(schema) as unknown[])
      if (typeof inner === 'object' && inner) schemas.add(inner);
    for (const [field, declared] of Object.entries((schema as Schema).properties ?? {}))
      for (const string of stringsIn(declared)) {
        const isFixed = ['const', 'enum', 'pattern', 'format'].some((keyword) => keyword in string);
        isNameEverywhere.set(field, isFixed && (isNameEverywhere.get(field) ?? true));
      }
  }
  return [...isNameEverywhere.keys()].filter((field) => isNameEverywhere.get(field));
}

function stringsIn(schema: Schema): Schema[] {
  if (schema.type?.includes('string') || 'const' in schema || 'enum' in schema) return [schema];
  return [schema.items ?? [], schema.anyOf ?? [], schema.oneOf ?? []].flat().flatMap(stringsIn);
}
