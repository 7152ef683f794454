import { anthropicProvider, type Provider } from '../adapter.js';
import { bedrock, vertex, vertexUrl } from '../clouds.js';

const CLOUDS = ['BEDROCK', 'FOUNDRY', 'ANTHROPIC_AWS', 'ANTHROPIC_GOOGLE_CLOUD', 'MANTLE', 'VERTEX'];

export const LOGINS = [
  ...CLOUDS.map((cloud) => `CLAUDE_CODE_USE_${cloud}`),
  ...['ANTHROPIC_AUTH_TOKEN', 'ANTHROPIC_API_KEY', 'CLAUDE_CODE_OAUTH_TOKEN', 'ANTHROPIC_FEDERATION_RULE_ID'],
];

function cloudOf(env: Record<string, string>): string | undefined {
  return CLOUDS.find((cloud) => env[`CLAUDE_CODE_USE_${cloud}`]);
}

export function findProvider(_model: string, env: Record<string, string>): Provider | null {
  const cloud = cloudOf(env);
  if (!cloud) return anthropicProvider(env, 'CLAUDE_CODE_OAUTH_TOKEN');
  const address = env[`ANTHROPIC_${cloud}_BASE_URL`];
  // A gateway in front of the cloud then takes a token, in place of the cloud's own login.
  if (address && env[`CLAUDE_CODE_SKIP_${cloud}_AUTH`])
    return { url: address, keys: ['ANTHROPIC_AUTH_TOKEN'] };
  if (cloud === 'BEDROCK') return bedrock(env, address);
  if (cloud === 'VERTEX') return vertex(env, address ?? vertexUrl(env.CLOUD_ML_REGION ?? 'us-east5'));
  const keys = ['ANTHROPIC_FOUNDRY_API_KEY', 'ANTHROPIC_FOUNDRY_AUTH_TOKEN'];
  if (cloud !== 'FOUNDRY' || !keys.some((name) => env[name])) return null;
  const url = address ?? `https://${env.ANTHROPIC_FOUNDRY_RESOURCE}.services.ai.azure.com/anthropic`;
  return { url, keys, withheld: /^ANTHROPIC_FOUNDRY_RESOURCE$/ };
}

/** Sends Claude Code to the host's relay in place of its provider. */
export function relayVariables(url: string, env: Record<string, string>): Record<string, string> {
  const cloud = cloudOf(env);
  if (cloud)
    return {
      [`ANTHROPIC_${cloud}_BASE_URL`]: url,
      ...(cloud === 'VERTEX' && { CLAUDE_CODE_SKIP_VERTEX_AUTH: '1' }),
    };
  // Behind any other address it would do without some of what Anthropic's API offers.
  const isFirstParty = url.endsWith('/api.anthropic.com');
  return { ANTHROPIC_BASE_URL: url, ...(isFirstParty && { _CLAUDE_CODE_ASSUME_FIRST_PARTY_BASE_URL: '1' }) };
}
