import {
  Type,
  type ObjectOptions,
  type TObject,
  type TPartial,
  type TProperties,
  type TSchema,
  type TString,
} from '@sinclair/typebox';
import { closed, integer } from '../chat/primitives.js';
import { MAX_PAGE_ITEMS } from '../page-size.js';
import { ACTOR_ID_PATTERN } from '../resources.js';
import type { Role } from '../roles.js';

/** All that is known of a route but what it does. The server's checks, OpenAPI and the client's types come from this. */
export interface Route {
  roles: readonly Role[] | 'public';
  summary: string;
  /** Checks those of the path's parameters that it names. */
  params?: Record<string, TSchema>;
  query?: TObject;
  /** The names of optional request headers, which the handler reads. */
  headers?: string[];
  /** OpenAPI gives it a name if it has a `title`, and generated clients then use that. */
  body?: TSchema;
  /** What errors call the body, if not "body". */
  bodyName?: string;
  /** The handler checks the body itself, from its text. */
  parsesBody?: true;
  answer?: TSchema;
  /** The answer's media type, if it is not JSON. */
  produces?: string;
  /** When it answers 204, as it does if its handler gives null. */
  noContent?: string;
  /** The storage quota closes it. The others stay open, so that anyone can still stop, cancel and revoke. */
  storesContent?: true;
  /** `--open-loopback-executions` opens it. */
  openToLoopback?: true;
  /** It lets in a token that the read models know, without waiting for the log. Its revocation may not be in them yet. */
  evenIfBehind?: true;
  /** Its answer goes out although the request has revoked the token that it was made with. */
  mayRevokeItself?: true;
}

/** Gives routes the heading under which OpenAPI lists them. Those with none are left out of it. */
export function tagged<const Routes extends Record<string, Route>>(
  tag: string | null,
  routes: Routes,
): Routes {
  return Object.fromEntries(
    Object.entries(routes).map(([name, route]) => [name, { tag, ...route }]),
  ) as unknown as Routes;
}

export function optional<P extends TProperties>(
  properties: P,
  options?: ObjectOptions,
): TPartial<TObject<P>> {
  return Type.Partial(closed(properties), options);
}

export function text(maxLength: number): TString {
  return Type.String({ minLength: 0, maxLength });
}

/** An empty cursor, like none, asks for the first page. */
export const paging = { cursor: text(1024), limit: integer(1, MAX_PAGE_ITEMS) };
export const Flag = Type.Boolean({ enum: [true, false] });
export const Nothing = closed({});
export const Expiry = Type.String({
  format: 'date-time',
  rule: 'must be a time with its zone, such as 2030-01-31T17:00:00Z',
});
export const ActorId = Type.String({
  pattern: ACTOR_ID_PATTERN.source,
  rule: 'must be up to 64 letters, digits, dots, dashes and underscores, starting with a letter or digit',
});
