import { Type } from '@sinclair/typebox';
import { closed, ERROR_STATUS, oneOf } from '../../../libs/contracts/index.js';
import { eachRoute } from '../../../libs/contracts/routes/index.js';
import { standardSchema } from '../../../libs/contracts/validation.js';

const JSON_TYPE = 'application/json';
const ErrorBody = closed({
  error: closed({
    code: oneOf(...Object.keys(ERROR_STATUS)),
    message: Type.String(),
    suggestion: Type.Optional(Type.String()),
    reasonCode: Type.Optional(Type.String()),
    correlation_id: Type.String(),
  }),
});

export function openApiDocument(): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const route of eachRoute().filter(({ tag }) => tag))
    (paths[route.path.replace(/:(\w+)/g, '{$1}')] ??= {})[route.method.toLowerCase()] = operationOf(route);
  const description = 'The HTTP routes. Live conversations and projections are on the WebSocket at /ws.';
  const document = {
    openapi: '3.1.0',
    info: { title: 'Decklog', description, version: '1' },
    paths,
    components: {
      schemas: Object.fromEntries(
        eachRoute().flatMap(({ body }) => (body?.title ? [[body.title, body]] : [])),
      ),
      securitySchemes: { bearer: { type: 'http', scheme: 'bearer', bearerFormat: 'token' } },
    },
  };
  return standardSchema(document);
}

function operationOf(route: ReturnType<typeof eachRoute>[number]): object {
  const { tag, path, roles, summary, query, headers = [], body, answer, produces, noContent } = route;
  const content = (schema: object, ...types: string[]): object => ({
    content: Object.fromEntries(types.map((type) => [type, { schema }])),
  });
  const answerType = (answer && produces?.replace(/;.*/, '')) ?? JSON_TYPE;
  const schema = { type: 'string' };
  return {
    tags: [tag],
    summary,
    ...(roles !== 'public' && { description: `Roles: ${roles.join(', ')}.`, security: [{ bearer: [] }] }),
    parameters: [
      ...(path.match(/(?<=:)\w+/g) ?? []).map((name) => ({ name, in: 'path', required: true, schema })),
      ...Object.entries(query?.properties ?? {}).map(([name, schema]) => ({
        name,
        in: 'query',
        required: query?.required?.includes(name) ?? false,
        schema,
      })),
      ...headers.map((name) => ({ name, in: 'header', required: false, schema })),
    ],
    ...(body && {
      requestBody: {
        required: true,
        ...content(body.title ? { $ref: `#/components/schemas/${body.title}` } : body, JSON_TYPE),
      },
    }),
    responses: {
      200: { description: '', ...(answer && content(answer, answerType)) },
      ...(noContent !== undefined && { 204: { description: noContent } }),
      default: { description: 'An error.', ...content(ErrorBody, JSON_TYPE, answerType) },
    },
  };
}
