import {
  anthropicProvider,
  type CustomModels,
  type CustomProvider,
  type Provider,
  type RunSetup,
} from '../adapter.js';
import { bedrock, vertex, vertexUrl } from '../clouds.js';
import { catalogueOf, listedModels } from './catalogue.js';

/** A provider's login is `ITS_NAME_API_KEY`, except for these. */
const LOGINS: Partial<Record<string, string>> = {
  anthropic: 'ANTHROPIC_AUTH_TOKEN ANTHROPIC_OAUTH_TOKEN ANTHROPIC_API_KEY ANTHROPIC_FEDERATION_RULE_ID',
  'amazon-bedrock': `AWS_BEARER_TOKEN_BEDROCK AWS_PROFILE AWS_ACCESS_KEY_ID AWS_WEB_IDENTITY_TOKEN_FILE
    AWS_CONTAINER_CREDENTIALS_RELATIVE_URI AWS_CONTAINER_CREDENTIALS_FULL_URI`,
  'google-vertex': 'GOOGLE_CLOUD_API_KEY GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_PROJECT',
  azure: 'AZURE_OPENAI_API_KEY',
  'cloudflare-ai-gateway': 'CLOUDFLARE_API_KEY',
  'cloudflare-workers-ai': 'CLOUDFLARE_API_KEY',
  'github-copilot': 'COPILOT_GITHUB_TOKEN',
  google: 'GEMINI_API_KEY',
  huggingface: 'HF_TOKEN',
  'kimi-coding': 'KIMI_API_KEY',
  moonshotai: 'MOONSHOT_API_KEY',
  'moonshotai-cn': 'MOONSHOT_API_KEY',
  'opencode-go': 'OPENCODE_API_KEY',
  'qwen-token-plan': 'QWEN_TOKEN_PLAN_TEAM_API_KEY QWEN_TOKEN_PLAN_API_KEY',
  'qwen-token-plan-cn': 'QWEN_TOKEN_PLAN_TEAM_CN_API_KEY QWEN_TOKEN_PLAN_CN_API_KEY',
  'qwen-token-plan-individual': 'QWEN_TOKEN_PLAN_INDIVIDUAL_API_KEY QWEN_TOKEN_PLAN_API_KEY',
  'qwen-token-plan-individual-cn': 'QWEN_TOKEN_PLAN_INDIVIDUAL_CN_API_KEY QWEN_TOKEN_PLAN_CN_API_KEY',
  'vercel-ai-gateway': 'AI_GATEWAY_API_KEY',
  'google-ai-ultra': '',
  'openai-codex': '',
};

export function partsOf(model: string): { provider: string; id: string } {
  const slash = model.indexOf('/');
  return { provider: slash < 0 ? 'anthropic' : model.slice(0, slash), id: model.slice(slash + 1) };
}

export function loginsOf(model: string): string[] {
  const { provider } = partsOf(model);
  const usual = (): string =>
    catalogueOf(provider) ? `${provider.toUpperCase().replaceAll('-', '_')}_API_KEY` : '';
  return (LOGINS[provider] ?? usual()).match(/\w+/g) ?? [];
}

export async function findProvider(
  model: string,
  env: Record<string, string>,
  custom?: CustomModels,
): Promise<Provider | null> {
  const { provider, id } = partsOf(model);
  const described = custom?.providers[provider];
  const entry = described?.models?.find((each) => each.id === id);
  const known = await knownProvider(model, env, entry?.baseUrl ?? described?.baseUrl);
  if (!known || !described) return known;
  const headers = { ...described.headers, ...described.modelOverrides?.[id]?.headers, ...entry?.headers };
  const keys = [described.apiKey ?? [], Object.values(headers)].flat().map((reference) => reference.slice(1));
  return { ...known, keys: [...known.keys, ...keys], headers: Object.keys(headers) };
}

async function knownProvider(
  model: string,
  env: Record<string, string>,
  address?: string,
): Promise<Provider | null> {
  const { provider } = partsOf(model);
  if (provider === 'anthropic')
    return { ...anthropicProvider(env, 'ANTHROPIC_OAUTH_TOKEN'), ...(address && { url: address }) };
  if (provider === 'amazon-bedrock') return bedrock(env, address);
  if (provider === 'google-vertex') {
    if (env.GOOGLE_CLOUD_API_KEY) return { url: address ?? vertexUrl(), keys: ['GOOGLE_CLOUD_API_KEY'] };
    const { GOOGLE_CLOUD_PROJECT: project, GOOGLE_CLOUD_LOCATION: region = 'global' } = env;
    return vertex(env, address ?? `${vertexUrl(region)}/projects/${project}/locations/${region}`);
  }
  const listed = address ?? (provider === 'azure' ? azureUrl(env) : (await listedModel(model))?.baseUrl);
  const url = listed?.replace(/\{(\w+)\}/g, (_, name: string) => env[name] ?? '');
  return url ? { url, keys: loginsOf(model) } : null;
}

/** The providers of a run's `models.json`. Changing only an address keeps pi's catalogue, and so its prices. */
export async function providersOf({ models, modelUrls, customModels, env }: RunSetup): Promise<object> {
  const providers: Record<string, CustomProvider> = structuredClone(customModels?.providers ?? {});
  const addressed = new Set<string>();
  for (const model of models) {
    const { provider, id } = partsOf(model);
    const own = provider === 'anthropic' && !providers[provider]?.baseUrl && env.ANTHROPIC_BASE_URL;
    const baseUrl = modelUrls.get(model) ?? own;
    if (!baseUrl) continue;
    const described = (providers[provider] ??= {});
    if (!addressed.has(provider)) described.baseUrl = baseUrl;
    addressed.add(provider);
    const entry = described.models?.find((each) => each.id === id);
    if (entry) entry.baseUrl = baseUrl;
    // Some providers have an address for each kind of API.
    else if (described.baseUrl !== baseUrl)
      (described.models ??= []).push({ ...(await listedModel(model)), id, baseUrl });
  }
  return providers;
}

/** For these providers, a variable would win over `models.json`, or is needed beside it. */
export function relayVariables(modelUrls: Map<string, string>): Record<string, string> {
  const env: Record<string, string> = {};
  for (const [model, url] of modelUrls) {
    const { provider } = partsOf(model);
    if (provider === 'anthropic') env.ANTHROPIC_BASE_URL = url;
    if (provider === 'azure') env.AZURE_OPENAI_BASE_URL = url;
    if (provider === 'amazon-bedrock') env.AWS_BEDROCK_FORCE_HTTP1 = '1';
  }
  return env;
}

async function listedModel(model: string): Promise<{ id: string; baseUrl: string } | undefined> {
  const { provider, id } = partsOf(model);
  const models = await listedModels(provider);
  return models.find((each) => each.id === id) ?? models.find((each) => each.id.includes(id)) ?? models[0];
}

/** pi completes the address of one of Azure's own hosts, which it would not know behind another. */
function azureUrl({
  AZURE_OPENAI_BASE_URL: url,
  AZURE_OPENAI_RESOURCE_NAME: name,
}: Record<string, string>): string | undefined {
  const given = url ?? (name && `https://${name}.openai.azure.com`);
  return given?.replace(/(?<=\.azure\.com)(\/openai(\/v1\/responses\b.*)?)?\/*$/, '/openai/v1');
}
