import { Type } from '@sinclair/typebox';
import { closed, label, nullable, oneOf, Time } from '../chat/primitives.js';
import {
  Actor,
  Email,
  FullName,
  Person,
  Invitation,
  itemsOf,
  NewActor,
  NewToken,
  TokenInfo,
} from '../resources.js';
import { ADMINS, GRANTEES, MEMBERS, PERSON_ROLES, ROLES, TOKEN_SCOPES } from '../roles.js';
import { ActorId, Expiry, Nothing, optional, tagged, text } from './route.js';

const Code = closed({ code: label(200) }, { title: 'InvitationCode' });

export const ACCESS_ROUTES = tagged('Actors', {
  'GET me': { roles: ROLES, summary: 'Say whose token this is', answer: Person },
  'POST actors': {
    roles: ADMINS,
    summary: 'Create an actor, with a first token that is shown only now',
    body: closed({ id: ActorId, role: oneOf(...ROLES) }, { title: 'ActorToCreate' }),
    answer: NewActor,
  },
  'GET actors': { roles: MEMBERS, summary: 'List actors', answer: itemsOf(Person) },
  'PATCH actors/:id': {
    roles: GRANTEES,
    summary: "Set your name and email or, as an admin, anyone's. Null clears one",
    body: optional({ name: nullable(FullName), email: nullable(Email) }, { title: 'ActorChanges' }),
    answer: Person,
  },
  'POST actors/:id/tokens': {
    roles: ROLES,
    summary: 'Issue a token to yourself or, as an admin, to anyone',
    body: optional(
      { label: text(200), scope: oneOf(...TOKEN_SCOPES), expiresAt: Expiry },
      { title: 'TokenToIssue' },
    ),
    answer: NewToken,
  },
  'GET actors/:id/tokens': {
    roles: ROLES,
    summary: 'List tokens, browser sessions and unused links, without their secrets',
    answer: itemsOf(TokenInfo),
  },
  'DELETE actors/:id/tokens/:token': {
    roles: ROLES,
    summary: 'Revoke a token, with its unused links, and close its connections',
    answer: TokenInfo,
    mayRevokeItself: true,
  },
  'POST invitations': {
    roles: ADMINS,
    summary: 'Add a person, and make the one-time link that lets them in',
    body: closed(
      { id: ActorId, ...optional({ role: oneOf(...PERSON_ROLES), name: FullName, email: Email }).properties },
      { title: 'PersonToInvite' },
    ),
    answer: Invitation,
  },
  'POST actors/:id/invitations': {
    roles: GRANTEES,
    summary: "Make a one-time link for another device of yours or, as an admin, of anyone's",
    answer: Invitation,
  },
  'POST invitations/look-up': {
    roles: 'public',
    summary: 'Say whom an invitation would sign in, without using it up',
    body: Code,
    answer: Actor,
  },
  'POST invitations/accept': {
    roles: 'public',
    summary: 'Trade an invitation for a session cookie',
    body: Code,
    answer: Actor,
  },
  'POST sign-in-links': {
    roles: GRANTEES,
    summary: 'Make a one-time link that signs a browser in as you',
    answer: closed({ url: Type.String(), expiresAt: Time }),
  },
  'GET /sign-in': {
    roles: 'public',
    summary: 'Trade a one-time link for a session cookie, and redirect to the cockpit',
    query: Code,
  },
  'POST sign-out': {
    roles: GRANTEES,
    summary: "End this browser's session, and close its sockets",
    answer: Nothing,
    mayRevokeItself: true,
  },
});
