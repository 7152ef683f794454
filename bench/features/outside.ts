import type { ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { SECRET } from '../../test/attention/endpoint.js';
import { startProvider } from '../../test/people/provider.js';
import { freePort } from '../../test/support/free-port.js';
import type { Gitea } from '../../test/support/gitea.js';

/** The one person whose inbox goes to the webhook. */
export const ON_CALL = 'on-call';
export const OIDC_CLIENT = { client_id: 'decklog', client_secret: 'a-secret' };

/** What a site talks to, all on loopback: a receiver of webhooks, a real OpenID provider, and a repository on Gitea. */
export async function startOutside(gitea?: Gitea) {
  /** Each event is named by the id of a message's subject. */
  const deliveries = new EventEmitter();
  const receiver = createServer(async (request, response) => {
    deliveries.emit(((await json(request)) as { data: { subject: { id: string } } }).data.subject.id);
    response.end();
  });
  await once(receiver.listen(0, '127.0.0.1'), 'listening');
  const hook = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}`;
  const [issuer, name] = [`http://127.0.0.1:${await freePort()}`, randomUUID()];
  await gitea?.api('POST user/repos', { name, private: true, default_branch: 'main' });
  const forge = gitea && {
    kind: 'gitea',
    tokenEnv: 'DECKLOG_FORGE_TOKEN',
    repository: `${gitea.url}/owner/${name}`,
  };
  let provider: Promise<ChildProcess> | undefined;
  return {
    ...{ deliveries, hook, issuer },
    forge: gitea && {
      cloneUrl: gitea.cloneUrl(name),
      propose: (head: string) =>
        gitea.api(`POST repos/owner/${name}/pulls`, { title: 'Work', head, base: 'main' }),
    },
    providerIsUp: (server: string) => (provider ??= startProvider(issuer, server)),
    config: {
      webhooks: { bench: { url: hook, secretEnv: 'DECKLOG_HOOK_SECRET', actors: [ON_CALL] } },
      workspaces: { main: { path: '.', forge } },
    },
    env: {
      DECKLOG_HOOK_SECRET: SECRET,
      DECKLOG_FORGE_TOKEN: gitea?.token ?? '',
      DECKLOG_OIDC_ISSUER: issuer,
      DECKLOG_OIDC_CLIENT_ID: OIDC_CLIENT.client_id,
      DECKLOG_OIDC_CLIENT_SECRET: OIDC_CLIENT.client_secret,
      DECKLOG_OIDC_ROLES: 'developers=member',
    },
    async stop() {
      (await provider)?.kill();
      receiver.close().closeAllConnections();
    },
  };
}
