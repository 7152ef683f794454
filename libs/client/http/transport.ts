import { DecklogError, type ErrorDetail } from '../../contracts/errors.js';
import type { AnswerOf, BodyOf, ParamsOf, QueryOf, RouteName, ROUTES } from '../../contracts/routes/index.js';
import { addressOf, authorization, type ClientOptions } from '../options.js';

/** A route under `/api/v1`, such as `GET conversations/:id`. */
export type ApiRoute = Exclude<RouteName, `${string} /${string}` | `ALL ${string}`>;
export type JsonRoute = {
  [Name in ApiRoute]: (typeof ROUTES)[Name] extends { produces: string } ? never : Name;
}[ApiRoute];

/** Any `nextCursor` may be passed back as it came, and a switch is a boolean. */
export type Query<Name extends ApiRoute> = Typed<QueryOf<Name>>;
type Typed<Fields> = {
  [Key in keyof Fields]: Key extends 'cursor'
    ? string | null
    : 'true' extends Fields[Key]
      ? Switch<Fields[Key]>
      : Fields[Key];
};
type Switch<Value> = string extends Value ? Value : boolean;

/** Absent if the route takes none, and optional if all its fields are. */
type Part<Key extends string, Value, Also = never> = [Value] extends [undefined]
  ? unknown
  : object extends Value
    ? Partial<Record<Key, Value | Also>>
    : Record<Key, Value | Also>;

/** A body that is given as bytes is taken to be JSON already. */
type Parts<Name extends ApiRoute> = Part<'params', ParamsOf<Name>> &
  Part<'query', Query<Name>> &
  Part<'body', BodyOf<Name>, Uint8Array> &
  Pick<AnyParts, 'headers' | 'signal'>;
export type PartsOf<Name extends ApiRoute> =
  object extends Parts<Name> ? [parts?: Parts<Name>] : [parts: Parts<Name>];

interface AnyParts {
  params?: Record<string, string>;
  query?: Record<string, string | number | boolean | null | undefined>;
  body?: object;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

/** Gives the route's answer, which is null for a 204, or throws a `DecklogError`. */
export async function request<Name extends JsonRoute>(
  options: ClientOptions,
  route: Name,
  ...parts: PartsOf<Name>
): Promise<AnswerOf<Name>> {
  const response = await requestRaw(options, route, ...parts);
  const answer =
    response.status === 204 ? null : response.json().catch((cause: unknown) => unanswered(options, cause));
  return (await answer) as AnswerOf<Name>;
}

/** Gives the response if it is a success, and throws a `DecklogError` if not. */
export async function requestRaw<Name extends ApiRoute>(
  options: ClientOptions,
  route: Name,
  ...[parts]: PartsOf<Name>
): Promise<Response> {
  const [method, path = ''] = route.split(' ');
  const {
    params = {},
    query = {},
    body = method === 'POST' ? {} : undefined,
    headers,
    signal,
  } = (parts ?? {}) as AnyParts;
  const url = addressOf(
    options,
    `api/v1/${path.replace(/:(\w+)/g, (_, name: string) => segment(params[name]))}`,
  );
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined && value !== null) url.searchParams.set(name, String(value));
  }
  const response = await (options.fetch ?? fetch)(url, {
    method,
    headers: { ...headers, ...authorization(options), ...(body && { 'content-type': 'application/json' }) },
    body: body instanceof Uint8Array ? (body as Uint8Array<ArrayBuffer>) : JSON.stringify(body),
    signal,
  }).catch((cause: unknown) => unanswered(options, cause));
  if (response.ok) return response;
  throw await failureOf(response, url);
}

/** Parses NDJSON as it arrives. Only `\n` ends a line: JSON strings may hold U+2028. */
export async function* jsonLines<Line>(response: Response): AsyncGenerator<Line> {
  let unfinished = '';
  for await (const text of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
    const lines = text.split('\n');
    lines[0] = unfinished + (lines[0] ?? '');
    unfinished = lines.pop() ?? '';
    for (const line of lines) yield JSON.parse(line) as Line;
  }
  if (unfinished) {
    const remedy = 'Read on with `after` set to the last revision received.';
    throw new DecklogError('unavailable', 'The stream ended in the middle of a line.', remedy);
  }
}

export function errorOf(detail: ErrorDetail): DecklogError {
  const { code, message, suggestion, reasonCode } = detail;
  return Object.assign(new DecklogError(code, message, suggestion, { cause: detail }), { reasonCode });
}

export function unreachable({ url }: ClientOptions, cause?: unknown): DecklogError {
  // Node's `fetch` wraps the socket's error.
  const { code, message } = ((cause as Error | undefined)?.cause ?? cause ?? {}) as Error & { code?: string };
  const remedy = /CERT|UNABLE_TO_VERIFY/.test(code ?? '')
    ? `Its certificate was refused: ${message}. For a private CA, name its file in NODE_EXTRA_CA_CERTS.`
    : 'Check the address, and that the server is running.';
  return new DecklogError('unavailable', `Decklog does not answer at ${url}.`, remedy, { cause });
}

function unanswered(options: ClientOptions, cause: unknown): never {
  throw unreachable(options, cause);
}

/** URLs resolve dot segments however they are escaped, so such an id would name another route. */
function segment(id = ''): string {
  if (/^\.{0,2}$/.test(id)) throw new DecklogError('invalid_input', `"${id}" is not an id.`);
  return encodeURIComponent(id);
}

async function failureOf(response: Response, url: URL): Promise<DecklogError> {
  const body = (await response.json().catch(() => null)) as { error?: ErrorDetail } | null;
  if (body?.error?.code) return errorOf(body.error);
  return new DecklogError(
    'unavailable',
    `${url.origin} answered with HTTP ${response.status}, and not as Decklog does.`,
    'Check the address, and any proxy in front of the server.',
  );
}
