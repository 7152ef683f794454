import { Type, type Static, type TSchema } from '@sinclair/typebox';
import { GRANTEES } from '../roles.js';
import { ACCESS_ROUTES } from './access.js';
import { ALLOWANCE_ROUTES } from './allowances.js';
import { CHECKOUT_ROUTES } from './checkouts.js';
import { CONVERSATION_ROUTES } from './conversations.js';
import { IMPORT_ROUTES } from './imports.js';
import { LANDING_ROUTES } from './landings.js';
import { OVERSIGHT_ROUTES } from './oversight.js';
import { REVIEW_ROUTES } from './review.js';
import { tagged, type Route } from './route.js';
import { TURN_ROUTES } from './turns.js';
import { WORK_ROUTES } from './work.js';

/** Every route, by its method and path. A path that does not begin with a slash is under `/api/v1/`. */
export const ROUTES = {
  ...ACCESS_ROUTES,
  ...CONVERSATION_ROUTES,
  ...ALLOWANCE_ROUTES,
  ...CHECKOUT_ROUTES,
  ...IMPORT_ROUTES,
  ...TURN_ROUTES,
  ...LANDING_ROUTES,
  ...REVIEW_ROUTES,
  ...WORK_ROUTES,
  ...OVERSIGHT_ROUTES,
  ...tagged(null, {
    'ALL executions/:action': { roles: 'public', summary: 'Refuse another method' },
    // The other servers sign their requests, and have no token.
    'GET /peer': { roles: 'public', summary: 'Say which process this is' },
    'POST /peer': { roles: 'public', summary: 'Ask a host on behalf of another server' },
    'POST /mcp': { roles: GRANTEES, summary: 'Answer an MCP request', body: Type.Unknown() },
    'GET /mcp': { roles: 'public', summary: 'Say that no stream is offered' },
    'GET /': { roles: 'public', summary: 'Lead to the cockpit' },
    'GET /cockpit': { roles: 'public', summary: "The cockpit's one page" },
    'GET /cockpit/*': { roles: 'public', summary: 'The same page, behind every address of the cockpit' },
  }),
};

type Routes = typeof ROUTES;
export type RouteName = keyof Routes;

type Part<Name extends RouteName, Key extends string, Otherwise> =
  Routes[Name] extends Record<Key, infer Schema extends TSchema> ? Static<Schema> : Otherwise;
type ParamNames<Path> = Path extends `${string}:${infer Rest}`
  ? Rest extends `${infer Name}/${infer After}`
    ? Name | ParamNames<After>
    : Rest
  : never;

export type ParamsOf<Name extends RouteName> = Record<ParamNames<Name>, string>;
export type QueryOf<Name extends RouteName> = Part<Name, 'query', undefined>;
export type BodyOf<Name extends RouteName> = Part<Name, 'body', undefined>;
/** Null is the answer 204. */
export type AnswerOf<Name extends RouteName> =
  Part<Name, 'answer', unknown> | (Routes[Name] extends { noContent: string } ? null : never);

export function eachRoute(): (Route & {
  name: RouteName;
  method: string;
  path: string;
  tag?: string | null;
})[] {
  return Object.entries<Route>(ROUTES).map(([name, route]) => {
    const [method = '', path = ''] = name.split(' ');
    return {
      ...route,
      name: name as RouteName,
      method,
      path: path.startsWith('/') ? path : `/api/v1/${path}`,
    };
  });
}
