import type { FastifyReply, FastifyRequest } from 'fastify';
import { Origins, Routes, type Caller, type Handlers } from '../../api/index.js';
import { ALL_BUT_HOSTS, DecklogError, Invitation } from '../../contracts/index.js';
import { CommandBus } from '../../event-sourcing/index.js';
import type { OneTimeUse } from '../domain/actor.js';
import { changeRole, setProfile } from '../domain/people.js';
import { FailedSignIns } from '../limits.js';
import { Actors } from '../projections/actors.js';
import { AdminToken } from './admin-token.js';
import { Authenticator, SESSION_COOKIE } from './authenticator.js';
import { Credentials, type IssuedInvitation } from './credentials.js';
import { SESSION_LIFETIME_MS } from './mint-token.js';
import { deviceName, setCookie } from './sessions.js';

@Routes()
export class AccessRoutes {
  constructor(
    private readonly bus: CommandBus,
    private readonly actors: Actors,
    private readonly adminToken: AdminToken,
    private readonly credentials: Credentials,
    private readonly authenticator: Authenticator,
    private readonly origins: Origins,
    private readonly failedSignIns: FailedSignIns,
  ) {}

  readonly handlers: Handlers = {
    'GET me': ({ caller: { id, role } }) => ({ ...this.actors.personOf(id), id, role }),
    'GET actors': () => ({ items: this.actors.list() }),
    'POST actors': ({ caller, body }) => this.credentials.create(body, caller),
    'PATCH actors/:id': async ({ caller, id, body: { role, ...profile } }) => {
      if (role && caller.role !== 'admin')
        throw new DecklogError('forbidden', 'Only an admin may change a role.');
      this.actors.requirePresent(requireSelfOrAdmin(caller, id));
      await this.bus.execute(this.actors, id, caller.metadata, (actor) => [
        ...(role ? changeRole(actor, id, role) : []),
        ...setProfile(actor, profile),
      ]);
      return this.actors.requirePresent(id);
    },
    'POST admin-token': ({ caller }) => this.adminToken.replace(caller.metadata),
    'POST actors/:id/tokens': ({ caller, id, body }) =>
      this.credentials.issueToken(requireSelfOrAdmin(caller, id), body, caller),
    'GET actors/:id/tokens': async ({ caller, id }) => ({
      items: await this.credentials.listTokens(requireSelfOrAdmin(caller, id), caller.token),
    }),
    'DELETE actors/:id/tokens/:token': ({ caller, id, token }) =>
      this.credentials.revokeToken(requireSelfOrAdmin(caller, id), token, caller.metadata),

    'POST invitations': async ({ caller, body, request }) =>
      this.linkTo(await this.credentials.invite({ role: 'member', ...body }, caller), request),
    'POST actors/:id/invitations': async ({ caller, id, request }) =>
      this.linkTo(await this.credentials.inviteDevice(requireSelfOrAdmin(caller, id), caller), request),
    'POST invitations/look-up': ({ body }) => this.credentials.invitedBy(body.code),
    'POST invitations/accept': async ({ body: { code }, request, reply }) => {
      this.origins.requireOwnHost(request.headers);
      const actor = await this.credentials.invitedBy(code);
      await this.beginSession('invitation', code, reply);
      return actor;
    },

    'POST sign-in-links': ({ caller }) => this.credentials.issueSignInLink(caller.id, caller),
    'GET /sign-in': async ({ query, reply }) => reply.redirect(await this.signIn(query.code, reply), 303),
    'POST sign-out': async ({ caller, request, reply }) => {
      const { via, token } = await this.authenticator.authenticate(request.raw, ALL_BUT_HOSTS);
      if (via !== 'cookie' || token === null)
        throw new DecklogError(
          'refused',
          'Only a browser session can sign out.',
          'Revoke the token instead.',
        );
      await this.credentials.revokeToken(caller.id, token, caller.metadata);
      setCookie(reply, this.origins, SESSION_COOKIE, '', 0);
      return {};
    },
  };

  /** Gives the page to go on to. */
  private async signIn(code: string, reply: FastifyReply): Promise<string> {
    const { headers, method, raw } = reply.request;
    this.origins.requireOwnHost(headers);
    try {
      // Link checkers ask with HEAD, and must not use the link up.
      if (method === 'GET') await this.beginSession('link', code, reply);
      return '/cockpit';
    } catch (error) {
      const isSpent = error instanceof DecklogError && error.code === 'unauthenticated';
      if (!isSpent || !headers.accept?.includes('text/html')) throw error;
      const answer = this.failedSignIns.answerTo(error, raw);
      if (answer !== error) throw answer;
      return '/cockpit/spent-link';
    }
  }

  private async beginSession(use: OneTimeUse, code: string, reply: FastifyReply): Promise<void> {
    const secret = await this.credentials.redeem(
      use,
      code,
      await deviceName(reply.request),
      reply.request.id,
    );
    setCookie(reply, this.origins, SESSION_COOKIE, secret, SESSION_LIFETIME_MS);
  }

  /**
   * An invitation travels through chats and cameras, which fetch links to preview them. So its code is in the link's
   * fragment, which is never sent, and only a POST uses it up.
   */
  private linkTo({ actor, code, expiresAt }: IssuedInvitation, { headers }: FastifyRequest): Invitation {
    return { actor, url: `${this.origins.sharedUrl(headers)}/cockpit/join#${code}`, expiresAt };
  }
}

function requireSelfOrAdmin(caller: Caller, id: string): string {
  if (caller.id === id || caller.role === 'admin') return id;
  throw new DecklogError('forbidden', 'Only an admin may do this for another actor.');
}
