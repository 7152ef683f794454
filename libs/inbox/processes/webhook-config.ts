import { ArrayNotEmpty, isBase64, IsBoolean, IsIn, IsString, Matches, ValidateIf } from 'class-validator';
import { FileSection, findFile } from '../../agent-host/index.js';
import { ACTOR_ID_PATTERN, ATTENTION_KINDS, type AttentionKind } from '../../contracts/index.js';
import type { Settings } from '../../settings/index.js';
import type { MessageFilter } from '../projections/inbox.js';

/** The least that the Standard Webhooks specification allows. */
const MIN_SECRET_BYTES = 24;
const KINDS = { message: `must be a list of some of ${ATTENTION_KINDS.join(', ')}` };
const ACTORS = { message: 'must be a list of actor ids, or left out for everybody' };

export interface WebhookConfig extends MessageFilter {
  id: string;
  url: URL;
  secret: string;
  titles: boolean;
}

export class WebhookSection {
  @IsString({ message: 'must be an http or https address' })
  url: string = '';

  // No seat can pass a variable with this prefix on to an agent.
  @Matches(/^DECKLOG_\w+$/, { message: 'must name an environment variable that starts with DECKLOG_' })
  secretEnv: string = '';

  @IsIn(ATTENTION_KINDS, { each: true, ...KINDS })
  @ArrayNotEmpty(KINDS)
  kinds: readonly AttentionKind[] = ATTENTION_KINDS;

  @ValidateIf((_section, actors) => actors !== undefined)
  @Matches(ACTOR_ID_PATTERN, { each: true, ...ACTORS })
  @ArrayNotEmpty(ACTORS)
  actors?: string[] = undefined;

  @IsBoolean({ message: 'must be true or false' })
  titles: boolean = false;
}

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
      const remedy = 'Correct it; docs/attention.md has an example.';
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
