import { Type } from '@sinclair/typebox';
import { FileSection, findFile, setting } from '../../agent-host/index.js';
import { ATTENTION_KINDS, oneOf } from '../../contracts/index.js';
import { ActorId } from '../../contracts/routes/route.js';
import type { Settings } from '../../settings/index.js';
import type { MessageFilter } from '../projections/inbox.js';
import { NTFY_TOPIC, WEBHOOK_FORMATS, type WebhookFormat } from './webhook-formats.js';

/** The least that the Standard Webhooks specification allows. */
const MIN_SECRET_BYTES = 24;
const SECRET_RULE = 'must name an environment variable that starts with DECKLOG_';

export interface WebhookConfig extends MessageFilter {
  id: string;
  url: URL;
  format: WebhookFormat;
  /** What signs a standard message, or ntfy's access token. Otherwise empty. */
  secret: string;
  titles: boolean;
}

export const WebhookSection = Type.Object({
  url: setting(Type.String(), 'must be an http or https address', ''),
  format: setting(oneOf(...WEBHOOK_FORMATS), `must be one of ${WEBHOOK_FORMATS.join(', ')}`, 'standard'),
  // No seat can pass a variable with this prefix on to an agent.
  secretEnv: Type.Optional(setting(Type.String({ pattern: '^DECKLOG_\\w+$' }), SECRET_RULE)),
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
    const {
      url: address,
      format,
      secretEnv,
      kinds,
      actors,
      titles,
    } = file.section(WebhookSection, key, value);
    const url = URL.parse(address);
    if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
      const remedy = 'Correct it; docs/inbox.md has an example.';
      throw file.fault(`${key}.url`, 'must be an http or https address with no user or password', remedy);
    }
    if (format === 'ntfy' && !NTFY_TOPIC.test(url.pathname))
      throw file.fault(`${key}.url`, 'must end in a topic', 'Write it as https://ntfy.sh/TOPIC.');
    const secret = (secretEnv && env[secretEnv]?.trim()) ?? '';
    const fault = secretFault(format, secretEnv, secret);
    if (fault) throw file.fault(`${key}.secretEnv`, ...fault);
    return { id, url, format, secret, kinds, actors: actors ?? null, titles };
  });
}

function secretFault(
  format: WebhookFormat,
  variable: string | undefined,
  secret: string,
): [problem: string, remedy: string] | undefined {
  if (variable === undefined)
    return format === 'standard' ? [SECRET_RULE, 'Add it, or set format to slack or ntfy.'] : undefined;
  if (format === 'slack') return ['is of no use to Slack, whose address is the secret', 'Remove it.'];
  const names = (problem: string): string => `names ${variable}, which ${secret ? problem : 'is not set'}`;
  if (format === 'ntfy')
    return /^tk_\w+$/.test(secret)
      ? undefined
      : [
          names('is no access token'),
          'Set it to one, which starts with tk_. An open topic needs no secretEnv.',
        ];
  const encoded = secret.replace(/^whsec_/, '');
  const bytes = Buffer.from(encoded, 'base64');
  if (bytes.toString('base64') === encoded && bytes.length >= MIN_SECRET_BYTES) return undefined;
  return [
    names(`does not hold ${MIN_SECRET_BYTES} or more bytes in base64`),
    `Make a secret with: export ${variable}="whsec_$(openssl rand -base64 32)"`,
  ];
}
