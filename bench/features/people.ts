// Who may do what, and how they get in.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { CookieKeeper } from '../../test/people/provider.js';
import { timed } from '../support/figures.js';
import type { Feature } from './feature.js';
import { OIDC_CLIENT } from './outside.js';
import type { Site } from './site.js';
import { FAR_FUTURE, newName } from './steps.js';

const person = ({ newPerson }: Site) => newPerson();
const account = (name = newName()) => ({ sub: name, preferred_username: name, groups: ['developers'] });

async function signOn({ server }: Site): Promise<void> {
  const browser = new CookieKeeper(server.url);
  assert.equal((await browser.fetch(await browser.visitProvider(account()))).status, 303);
}

/** The provider's share: its redirects, the trade of the code, and the person's claims. */
async function bareSignOn({ server, outside: { issuer } }: Site): Promise<void> {
  const [{ client_id }, redirect_uri, code_verifier] = [
    OIDC_CLIENT,
    `${server.url}/single-sign-on`,
    'v'.repeat(43),
  ];
  const query = new URLSearchParams({
    ...{ client_id, redirect_uri, response_type: 'code', scope: 'openid profile groups' },
    code_challenge: createHash('sha256').update(code_verifier).digest('base64url'),
    code_challenge_method: 'S256',
  });
  const back = await new CookieKeeper(server.url).logInAt(`${issuer}/auth?${query}`, account());
  const code = new URL(back).searchParams.get('code')!;
  const body = new URLSearchParams({
    ...OIDC_CLIENT,
    redirect_uri,
    code_verifier,
    code,
    grant_type: 'authorization_code',
  });
  const tokens = (await (await fetch(`${issuer}/token`, { method: 'POST', body })).json()) as {
    access_token: string;
  };
  assert((await fetch(`${issuer}/me`, { headers: { authorization: `Bearer ${tokens.access_token}` } })).ok);
}

export const WITH_PEOPLE: Record<string, Feature> = {
  'List people': {
    command: () => ['people'],
    http: ({ client }) => client.listActors(),
    cockpit: () => ['/people', 'person-'],
  },
  'Invite a person': {
    command: () => ['invite', newName()],
    http: ({ client }) => client.invite({ id: newName() }),
  },
  'Accept an invitation': {
    given: async ({ client }) => new URL((await client.invite({ id: newName() })).url).hash.slice(1),
    http: ({ client, id }) => client.acceptInvitation(id),
  },
  'Single sign-on, of a newcomer': {
    // The provider's first answers are its slowest, and would fall to the floor alone.
    given: (site) =>
      site.outside
        .providerIsUp(site.server.url)
        .then(() => signOn(site))
        .then(() => ''),
    http: signOn,
    bare: (site) => timed(() => bareSignOn(site)),
  },
  'Log in': {
    command: ({ server: { url, adminToken }, fresh }) => ({
      args: ['login', url],
      stdin: adminToken,
      env: { HOME: fresh() },
    }),
  },
  'Issue a token': {
    given: person,
    command: ({ id }) => ['devices', 'create', 'Laptop', '--of', id],
    http: ({ client, id }) => client.createToken(id),
  },
  'Revoke a token': {
    given: async ({ client }) => (await client.createToken('admin')).id,
    command: ({ id }) => ['devices', 'revoke', id],
    http: ({ client, id }) => client.revokeToken('admin', id),
  },
  'Change a role': {
    given: person,
    command: ({ id }) => ['people', 'role', id, 'guest'],
    http: ({ client, id }) => client.updateActor(id, { role: 'guest' }),
  },
  'Set a daily cap': {
    given: person,
    command: ({ id }) => ['caps', id, '10'],
    http: ({ client, id }) =>
      client.request('PATCH caps', { body: { people: [{ person: id, limitUsd: 10 }] } }),
  },
  'Share a conversation': {
    given: person,
    command: ({ id, long }) => ['share', long.id, id],
    http: ({ client, id, long }) =>
      client.createGrant(long.id, { actor: id, capabilities: ['observe'], expiresAt: FAR_FUTURE }),
  },
  'Remove a person': {
    given: person,
    command: ({ id }) => ['people', 'remove', id, '--yes'],
    http: ({ client, id }) => client.removeActor(id),
  },
};
