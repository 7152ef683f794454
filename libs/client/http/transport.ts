import { DecklogError, type ErrorDetail } from '../../contracts/errors.js';
import type { AnswerOf, BodyOf, ParamsOf, QueryOf, RouteName } from '../../contracts/routes/index.js';
import { addressOf, authorization, type ClientOptions } from '../options.js';

export interface Call {
  method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** The segments under `/api/v1`. Each is escaped. */
  path: string[];
  query?: Record<string, string | number | boolean | null | undefined>;
  /** Sent as JSON. Bytes are taken to be JSON already. */
  body?: object;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

export function errorOf(detail: ErrorDetail): DecklogError {
  return new DecklogError(detail.code, detail.message, detail.suggestion, { cause: detail });
}

export function unreachable({ url }: ClientOptions, cause?: unknown): DecklogError {
  const remedy = 'Check the address, and that the server is running.';
  return new DecklogError('unavailable', `Decklog does not answer at ${url}.`, remedy, { cause });
}

/** Gives the response if it is a success, and throws a `DecklogError` if not. */
export async function call(options: ClientOptions, request: Call): Promise<Response> {
  const { method = 'GET', path, query = {}, body, signal } = request;
  const url = addressOf(options, `api/v1/${path.map(segment).join('/')}`);
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined && value !== null) url.searchParams.set(name, String(value));
  }
  const headers = {
    ...request.headers,
    ...authorization(options),
    ...(body && { 'content-type': 'application/json' }),
  };
  const response = await (options.fetch ?? fetch)(url, {
    method,
    headers,
    body: body instanceof Uint8Array ? (body as Uint8Array<ArrayBuffer>) : JSON.stringify(body),
    signal,
  }).catch((cause: unknown) => {
    throw unreachable(options, cause);
  });
  if (response.ok) return response;
  throw await failureOf(response, url);
}

export async function callForJson<Answer>(options: ClientOptions, request: Call): Promise<Answer> {
  const response = await call(options, request);
  return (await response.json().catch((cause: unknown) => {
    throw unreachable(options, cause);
  })) as Answer;
}

/** The parts of a request that its route has, and no others. */
export type RequestOf<Name extends RouteName> = Pick<Call, 'headers' | 'signal'> &
  (keyof ParamsOf<Name> extends never ? unknown : { params: ParamsOf<Name> }) &
  (QueryOf<Name> extends undefined ? unknown : { query?: QueryOf<Name> }) &
  (BodyOf<Name> extends undefined ? unknown : { body: BodyOf<Name> });

/** Calls any route that answers with JSON. The table is used for its types alone, so no bundle takes it in. */
export async function request<Name extends RouteName>(
  options: ClientOptions,
  route: Name,
  parts: RequestOf<Name>,
): Promise<AnswerOf<Name>> {
  const [method, path = ''] = route.split(' ');
  const { params = {}, ...rest } = parts as Partial<Call> & { params?: Record<string, string> };
  const segments = path
    .split('/')
    .map((part) => (part.startsWith(':') ? (params[part.slice(1)] ?? '') : part));
  return callForJson(options, { ...rest, method: method as Call['method'], path: segments });
}

/** URLs resolve dot segments however they are escaped, so such an id would name another route. */
function segment(id: string): string {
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
