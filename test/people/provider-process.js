// A real OpenID provider on loopback. Its form takes an account as JSON, whose `forged` claims go into the ID token.
import { createSign, generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import Provider from 'oidc-provider';

const [port, redirectUri] = process.argv.slice(2);
const newKey = () => generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey;
const key = newKey();
const accounts = new Map();
const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [
    {
      client_id: 'decklog',
      client_secret: 'a-secret',
      redirect_uris: [redirectUri],
      token_endpoint_auth_method: 'client_secret_post',
    },
  ],
  jwks: { keys: [key.export({ format: 'jwk' })] },
  cookies: { keys: ['for-tests'] },
  pkce: { required: () => true },
  claims: { profile: ['name', 'preferred_username'], email: ['email', 'email_verified'], groups: ['groups'] },
  features: { devInteractions: { enabled: false } },
  findAccount: (_, accountId) => ({ accountId, claims: () => accounts.get(accountId) }),
});

provider.use(async (context, next) => {
  await next();
  if (!context.body?.id_token) return;
  const [header, payload] = context.body.id_token.split('.');
  const claims = JSON.parse(Buffer.from(payload, 'base64url'));
  const { forged } = accounts.get(claims.sub);
  if (!forged) return;
  const signed = `${header}.${Buffer.from(JSON.stringify({ ...claims, ...forged })).toString('base64url')}`;
  const signature = createSign('sha256')
    .update(signed)
    .sign(forged.byStranger ? newKey() : key, 'base64url');
  context.body = { ...context.body, id_token: `${signed}.${signature}` };
});

async function interact(request, response) {
  const given = new URL(request.url, provider.issuer).searchParams.get('account');
  if (!given)
    return response
      .setHeader('content-type', 'text/html')
      .end('<form><input name="account" aria-label="Account"><button>Go</button></form>');
  const account = JSON.parse(given);
  accounts.set(account.sub, account);
  const grant = new provider.Grant({ accountId: account.sub, clientId: 'decklog' });
  grant.addOIDCScope((await provider.interactionDetails(request, response)).params.scope);
  await provider.interactionFinished(request, response, {
    login: { accountId: account.sub },
    consent: { grantId: await grant.save() },
  });
}

const serve = provider.callback();
const server = createServer((request, response) =>
  (request.url.startsWith('/interaction/') ? interact : serve)(request, response),
);
await once(server.listen(Number(port), '127.0.0.1'), 'listening');
console.log('ready');
process.stdin.on('end', () => process.exit()).resume();
