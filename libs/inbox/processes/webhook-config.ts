import { Type } from '@sinclair/typebox';
import { isBase64 } from 'class-validator';
import { FileSection, findFile, setting } from '../../agent-host/index.js';
import { ATTENTION_KINDS, oneOf } from '../../contracts/index.js';
import { ActorId } from '../../contracts/routes/route.js';
import type { Settings } from '../../settings/index.js';
import type { MessageFilter } from '../projections/inbox.js';

/** The least that the Standard Webhooks specification allows. */
const MIN_SECRET_BYTES = 24;

export interface WebhookConfig extends MessageFilter {
  id: string;
  url: URL;
  secret: string;
  titles: boolean;
}

export const WebhookSection = Type.Object({
  url: setting(Type.String(), 'must be an http or https address', ''),
  // No seat can pass a variable with this prefix on to an agent.
  secretEnv: setting(
    Type.String({ pattern: '^DECKLOG_\\w+$' }),
    'must name an environment variable that starts with DECKLOG_',
  ),
  kinds: setting(
    Type.Array(oneOf(...ATTENTION_KINDS), { minItems: 1 }),
    `must be a list of some of ${ATTENTION_KINDS.join(', ')}`,
    [...ATTENTION_KINDS],
  ),
  actors: Type.Optional(
    setting(Type.Array(ActorId, { minItems: 1 }), 'must be a list of actor ids, or left out for everybody'),
  ),
  titles: setting(Type.Boolean(), 'must be true or false', false),
});

/** No message quotes the address or the secret: either may be all that it takes to post. */
export async function loadWebhooks(
  { config, data }: Pick<Settings, 'config' | 'data'>,
  env: NodeJS.ProcessEnv,
): Promise<WebhookConfig[]> {
  const file = await findFile({ file: config, cwd: process.cwd() }, data);
  const { webhooks } = file.section(FileSection, '', file.content);
  return file.named('webhooks', webhooks).map(([id, value]) => {
    const key = `webhooks.${id}`;
    const { url: address, secretEnv, kinds, actors, titles } = file.section(WebhookSection, key, value);
    const url = URL.parse(address);
    if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
      const remedy = 'Correct it; docs/inbox.md has an example.';
      throw file.fault(`${key}.url`, 'must be an http or https address with no user or password', remedy);
    }
    const secret = env[secretEnv]?.trim() ?? '';
    const encoded = secret.replace(/^whsec_/, '');
    if (!isBase64(encoded) || Buffer.byteLength(encoded, 'base64') < MIN_SECRET_BYTES) {
      const problem = secret ? `does not hold ${MIN_SECRET_BYTES} or more bytes in base64` : 'is not set';
      const remedy = `Make a secret with: export ${secretEnv}="whsec_$(openssl rand -base64 32)"`;
      throw file.fault(`${key}.secretEnv`, `names ${secretEnv}, which ${problem}`, remedy);
    }
    return { id, url, secret, kinds, actors: actors ?? null, titles };
  });
}
