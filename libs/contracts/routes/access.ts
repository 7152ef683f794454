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
  Removal,
  RunningAgent,
  TokenInfo,
} from '../resources.js';
import { ADMINS, ALL_BUT_HOSTS, GRANTEES, MEMBERS, PERSON_ROLES, ROLES, TOKEN_SCOPES } from '../roles.js';
import { ActorId, Expiry, Flag, Nothing, optional, tagged, text } from './route.js';

const Code = closed({ code: label(200) }, { title: 'InvitationCode' });

export const ACCESS_ROUTES = tagged('Actors', {
  'GET me': { roles: ROLES, summary: 'Say whose token this is', answer: Person },
  'POST actors': {
    roles: ADMINS,
    summary: 'Create an actor, with a first token that is shown only now',
    body: closed({ id: ActorId, role: oneOf(...ROLES) }, { title: 'ActorToCreate' }),
    answer: NewActor,
  },
  'GET actors': { roles: [...MEMBERS, 'auditor'], summary: 'List actors', answer: itemsOf(Person) },
  'PATCH actors/:id': {
    roles: GRANTEES,
    summary: "Set your name and email or, as an admin, anyone's, and their role. Null clears one",
    body: optional(
      { name: nullable(FullName), email: nullable(Email), role: oneOf(...PERSON_ROLES) },
      { title: 'ActorChanges' },
    ),
    answer: Person,
    mayRevokeItself: true,
  },
  'GET actors/:id/removal': {
    roles: ADMINS,
    summary: 'Say what removing a person would end, or what is left to do since',
    answer: Removal,
  },
  'DELETE actors/:id': {
    roles: ADMINS,
    summary: 'Remove a person for good, and hand their conversations to the heir, or else to you',
    query: optional({ heir: ActorId }),
    answer: Removal,
    mayRevokeItself: true,
  },
  'POST admin-token': {
    roles: ADMINS,
    summary: 'Replace the admin token, and close its connections. The new one is shown only now',
    answer: closed({
      token: Type.String(),
      isSaved: Type.Boolean({
        description: "Whether this server's data folder has it. Not if its environment sets the token.",
      }),
    }),
    mayRevokeItself: true,
  },
  'GET agents': {
    roles: ADMINS,
    summary: "List everyone's agents that are not stopped",
    answer: itemsOf(RunningAgent),
  },
  'POST agents/:id/stop': {
    roles: ADMINS,
    summary: "Force-stop a conversation's agent without a grant, and answer once that is proved or uncertain",
    answer: RunningAgent,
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
    roles: ALL_BUT_HOSTS,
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
    roles: ALL_BUT_HOSTS,
    summary: 'Make a one-time link that signs a browser in as you',
    answer: closed({ url: Type.String(), expiresAt: Time }),
  },
  'GET /sign-in': {
    roles: 'public',
    summary: 'Trade a one-time link for a session cookie, and redirect to the cockpit',
    query: Code,
  },
  'GET single-sign-on': {
    roles: 'public',
    summary: 'Say where people sign in, if single sign-on is set up',
    answer: closed({ provider: nullable(Type.String()) }),
  },
  'POST single-sign-on': {
    roles: 'public',
    summary: "Give the provider's address at which this browser signs in, or connects its present actor",
    body: optional({ connect: Flag }, { title: 'SignOnToBegin' }),
    answer: closed({ url: Type.String() }),
  },
  'GET /single-sign-on': {
    roles: 'public',
    summary: "Trade the provider's answer for a session cookie, and redirect to the cockpit",
  },
  'POST sign-out': {
    roles: ALL_BUT_HOSTS,
    summary: "End this browser's session, and close its sockets",
    answer: Nothing,
    mayRevokeItself: true,
  },
});
