import { noteSchema, type Schema } from './schemas.js';
import { note, type Surface } from './surface.js';

type Content = Record<string, { schema?: Schema }>;

interface Operation {
  description?: string;
  security?: unknown[];
  parameters?: { in: string; name: string; required?: boolean; schema: Schema }[];
  requestBody?: { required?: boolean; content: Content };
  responses: Record<string, { content?: Content }>;
}

interface OpenApi {
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Record<string, Schema> };
}

/** The OpenAPI document of a running server, without its prose. */
export async function routeSurface(url: string): Promise<Surface> {
  const { paths, components } = (await (await fetch(`${url}/api/openapi.json`)).json()) as OpenApi;
  const surface: Surface = {};
  for (const [path, operations] of Object.entries(paths))
    for (const [method, operation] of Object.entries(operations))
      noteOperation(surface, `${method.toUpperCase()} ${path}`, operation, components.schemas);
  return surface;
}

function noteOperation(
  surface: Surface,
  route: string,
  { description = '', security, parameters = [], requestBody, responses }: Operation,
  named: Record<string, Schema>,
): void {
  const roles = /^Roles: ([^.]*)/.exec(description)?.[1]?.split(', ') ?? [];
  note(surface, route, ...roles.map((role) => `open to ${role}`), ...(security ? ['needs a token'] : []));
  for (const { in: where, name, required, schema } of parameters) {
    noteSchema(surface, `${route} ${where}.${name}`, schema, 'sent');
    if (required) note(surface, route, `needs ${where}.${name}`);
  }
  if (requestBody?.required) note(surface, route, 'needs a body');
  for (const { schema = {} } of Object.values(requestBody?.content ?? {})) {
    const name = (schema.$ref as string | undefined)?.split('/').at(-1);
    noteSchema(surface, `${route} body`, name ? named[name]! : schema, 'sent');
    if (name) note(surface, `${route} body`, `named ${name}`);
  }
  for (const [status, { content = {} }] of Object.entries(responses)) {
    const place = status === 'default' ? 'error' : `${route} ${status}`;
    note(surface, place, ...Object.keys(content).map((mediaType) => `comes as ${mediaType}`));
    for (const { schema = {} } of Object.values(content)) noteSchema(surface, place, schema, 'received');
  }
}
