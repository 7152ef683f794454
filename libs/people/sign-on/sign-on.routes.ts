import { parseCookie } from 'cookie';
import type { FastifyRequest } from 'fastify';
import {
  Actors,
  Authenticator,
  createActor,
  Credentials,
  deviceName,
  issueToken,
  mintToken,
  requirePerson,
  SESSION_COOKIE,
  SESSION_LIFETIME_MS,
  setCookie,
  TokenOwners,
  type Identity,
  type Token,
} from '../../access/index.js';
import { Origins, Routes, type Handlers } from '../../api/index.js';
import { DecklogError, PERSON_ROLES } from '../../contracts/index.js';
import { Listings } from '../../conversations/index.js';
import { CommandBus, type Metadata } from '../../event-sourcing/index.js';
import { Hosts } from '../../hosts/index.js';
import { Freshness } from '../../servers/index.js';
import { Settings } from '../../settings/index.js';
import { signOn, tieOf, visitorOf, type Visitor } from './claims.js';
import { Provider } from './provider.js';

/** It holds all that a sign-in needs, so any server can finish what another began. */
const FLOW_COOKIE = 'decklog_sign_on';
const FLOW_LIFETIME_MS = 15 * 60_000;

@Routes()
export class SignOnRoutes {
  constructor(
    private readonly provider: Provider,
    private readonly settings: Settings,
    private readonly origins: Origins,
    private readonly freshness: Freshness,
    private readonly bus: CommandBus,
    private readonly actors: Actors,
    private readonly owners: TokenOwners,
    private readonly credentials: Credentials,
    private readonly authenticator: Authenticator,
    private readonly hosts: Hosts,
    private readonly listings: Listings,
  ) {}

  readonly handlers: Handlers = {
    'GET single-sign-on': () => ({ provider: this.provider.name }),
    'POST single-sign-on': async ({ body, request, reply }) => {
      const own = this.origins.browserUrl();
      // The provider sends the browser there, and the cookie would not go along.
      if ((request.headers.origin ?? own) !== own)
        throw new DecklogError(
          'refused',
          `Single sign-on works only at ${own}.`,
          'Open that, or set DECKLOG_PUBLIC_URL to this address.',
        );
      const connecting = body.connect ? (await this.signedIn(request)).id : '';
      const { url, checks } = await this.provider.begin();
      const flow = [checks.expectedState, checks.expectedNonce, checks.pkceCodeVerifier, connecting];
      setCookie(reply, this.origins, FLOW_COOKIE, flow.join(' '), FLOW_LIFETIME_MS);
      return { url };
    },
    'GET /single-sign-on': async ({ request, reply }) => {
      this.origins.requireOwnHost(request.headers);
      const flow = parseCookie(request.headers.cookie ?? '')[FLOW_COOKIE] ?? '';
      const [expectedState, expectedNonce, pkceCodeVerifier, connecting] = flow.split(' ');
      if (!expectedState || !expectedNonce || !pkceCodeVerifier)
        throw new DecklogError(
          'unauthenticated',
          'This sign-in was not begun in this browser, or took too long.',
          'Sign in again.',
        );
      const query = request.url.replace(/^[^?]*/, '');
      const claims = await this.provider.finish(query, { expectedState, expectedNonce, pkceCodeVerifier });
      const visitor = visitorOf(claims, this.settings);
      const metadata = { actor: 'decklog:single-sign-on', causation: request.id, correlation: request.id };
      await this.freshness.catchUp();
      const id = connecting
        ? await this.connect(await this.signedIn(request, connecting), visitor, metadata)
        : (this.owners.of(visitor.hash) ?? (await this.enrol(visitor, metadata)));
      const { secret, token } = mintToken('session', await deviceName(request), { metadata, token: null });
      await this.bus.append(this.actors, id, metadata, (actor) => signOn(actor, id, visitor, token));
      setCookie(reply, this.origins, FLOW_COOKIE, '', 0);
      setCookie(reply, this.origins, SESSION_COOKIE, secret, SESSION_LIFETIME_MS);
      return reply.redirect(connecting ? `/cockpit/people/${id}` : '/cockpit', 303);
    },
  };

  private async signedIn(request: FastifyRequest, expected?: string): Promise<Identity> {
    const identity = await this.authenticator.authenticate(request.raw, PERSON_ROLES);
    if (identity.id !== (expected ?? identity.id))
      throw new DecklogError('refused', `This browser is no longer signed in as ${expected ?? ''}.`);
    requirePerson(this.actors.require(identity.id), identity.id);
    return identity;
  }

  private async connect({ id, token }: Identity, visitor: Visitor, metadata: Metadata): Promise<string> {
    const owner = this.owners.of(visitor.hash) ?? id;
    if (owner !== id && tieOf(this.actors.require(owner), visitor))
      throw new DecklogError('conflict', `That account is connected to ${owner}.`, 'Revoke it there first.');
    await this.bus.append(this.actors, id, { ...metadata, actor: id }, (actor) =>
      tieOf(actor, visitor) ? [] : issueToken(actor, this.tieFor(visitor, { ...metadata, actor: id }, token)),
    );
    return id;
  }

  /** People may choose their name at the provider, so it never gives them what is kept for that name here. */
  private async enrol(visitor: Visitor, metadata: Metadata): Promise<string> {
    const { name: id, role } = visitor;
    const taken = new DecklogError(
      'conflict',
      `The name ${id} is taken, or kept for someone.`,
      'Sign in by a link from an admin, and then connect single sign-on under "Tokens and devices".',
    );
    if (this.isListed(id)) throw taken;
    await this.credentials
      .begin(id, metadata, (actor) =>
        tieOf(actor, visitor) ? [] : createActor(actor, id, role, this.tieFor(visitor, metadata, null)),
      )
      .catch((error: unknown) => {
        throw error instanceof DecklogError && error.code === 'conflict' ? taken : error;
      });
    return id;
  }

  private isListed(id: string): boolean {
    const listed = this.hosts
      .offerings()
      .flatMap(({ inventory: { seats, workspaces } }) => [
        ...[...seats, ...workspaces].map(({ users }) => users),
        ...workspaces.flatMap(({ landers, grants }) => [landers, grants?.map(({ actor }) => actor)]),
      ]);
    return listed.flat().includes(id) || this.listings.startingWith(id, '', 1).length > 0;
  }

  private tieFor({ hash, name }: Visitor, metadata: Metadata, token: string | null): Token {
    return {
      ...mintToken('sign-on', `${name} at ${this.provider.name ?? ''}`, { metadata, token }).token,
      hash,
    };
  }
}
