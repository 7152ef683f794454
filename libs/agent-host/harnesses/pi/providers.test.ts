import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { findProvider, loginsOf } from './providers.js';

const PI = resolve('node_modules/@earendil-works/pi-ai/dist');

it("knows the address and every key of each of pi's providers", async () => {
  const providers = readdirSync(`${PI}/providers/data`).flatMap(
    (file) => /^([\w-]+)\.json$/.exec(file)?.[1] ?? [],
  );
  const names = readFileSync(`${PI}/env-api-keys.js`, 'utf8').match(/(?<=")[A-Z_]+(KEY|TOKEN)(?=")/g);
  const env = {
    ...Object.fromEntries(names.map((name) => [name, 'dummy'])),
    AZURE_OPENAI_RESOURCE_NAME: 'team',
  };
  const ask = `const { findEnvKeys } = await import('${PI}/env-api-keys.js');
    console.log(JSON.stringify(${JSON.stringify(providers)}.map((name) => findEnvKeys(name) ?? [])))`;
  const keys = JSON.parse(
    execFileSync(process.execPath, ['--input-type=module', '-e', ask], { env }).toString(),
  );
  const unknown = [];
  for (const [index, name] of providers.entries()) {
    const found = await findProvider(`${name}/any`, env);
    const isKnown = (key) => found.keys.includes(key) && loginsOf(`${name}/any`).includes(key);
    if (!found || !URL.canParse(found.url) || !keys[index].every(isKnown)) unknown.push(name);
  }
  expect(unknown).toEqual([]);
});

it.each([
  [
    'azure/gpt',
    { AZURE_OPENAI_BASE_URL: 'https://a.openai.azure.com/' },
    'https://a.openai.azure.com/openai/v1',
  ],
  [
    'azure/gpt',
    { AZURE_OPENAI_BASE_URL: 'https://a.ai.azure.com/openai/v1' },
    'https://a.ai.azure.com/openai/v1',
  ],
  ['claude-any', {}, 'https://api.anthropic.com'],
])('finds %s with %j', async (model, env, url) =>
  expect(await findProvider(model, env)).toMatchObject({ url }),
);
