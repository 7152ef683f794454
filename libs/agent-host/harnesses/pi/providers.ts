import { readFile } from 'node:fs/promises';
import { anthropicProvider, type Provider } from '../adapter.js';
import { findInstalled } from '../installed-files.js';

const CATALOGUES = ['', '/pi-coding-agent/node_modules/@earendil-works'].map(
  (nesting) => `node_modules/@earendil-works${nesting}/pi-ai/dist/providers/data`,
);
/** These sign each request, or trade a file for a token, so the harness needs the login itself. */
const CLOUDS = ['amazon-bedrock', 'google-vertex'];
/** A key's variable begins with the first word of its provider's name, except for these. */
const KEY_PREFIXES: Partial<Record<string, string>> = {
  google: 'GEMINI',
  vercel: 'AI_GATEWAY',
  moonshotai: 'MOONSHOT',
  huggingface: 'HF',
  github: 'COPILOT',
};

export function withProvider(model: string): string {
  return model.includes('/') ? model : `anthropic/${model}`;
}

export function providerOf(model: string): string {
  return withProvider(model).replace(/\/.*/, '');
}

export async function findProvider(model: string, env: Record<string, string>): Promise<Provider | null> {
  const provider = providerOf(model);
  if (provider === 'anthropic') return anthropicProvider(env, 'ANTHROPIC_OAUTH_TOKEN');
  if (CLOUDS.includes(provider)) return null;
  const listed =
    provider === 'azure' ? azureUrl(env) : await listedUrl(provider, model.slice(provider.length + 1));
  const url = listed?.replace(/\{(\w+)\}/g, (_, name: string) => env[name] ?? '');
  const word = provider.replace(/-.*/, '');
  const isKey = new RegExp(`^${KEY_PREFIXES[word] ?? word.toUpperCase()}_(\\w+_)?(API_KEY|TOKEN)$`);
  return url ? { url, keys: Object.keys(env).filter((name) => isKey.test(name)) } : null;
}

async function listedUrl(provider: string, id: string): Promise<string | undefined> {
  const [file] = CATALOGUES.flatMap((folder) => findInstalled(`${folder}/${provider}.json`) ?? []);
  if (!file) return undefined;
  const byApi = JSON.parse(await readFile(file, 'utf8')) as Record<
    string,
    Record<string, { id: string; baseUrl: string }>
  >;
  const models = Object.values(byApi).flatMap((each) => Object.values(each));
  return (models.find((each) => each.id === id) ?? models.find((each) => each.id.includes(id)) ?? models[0])
    ?.baseUrl;
}

/** pi completes the address of one of Azure's own hosts, which it would not know behind another. */
function azureUrl({
  AZURE_OPENAI_BASE_URL: url,
  AZURE_OPENAI_RESOURCE_NAME: name,
}: Record<string, string>): string | undefined {
  const given = url ?? (name && `https://${name}.openai.azure.com`);
  return given?.replace(/(?<=\.azure\.com)(\/openai(\/v1\/responses\b.*)?)?\/*$/, '/openai/v1');
}
