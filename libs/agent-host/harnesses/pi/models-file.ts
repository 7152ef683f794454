import { exec } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { Type } from '@sinclair/typebox';
import { parse, printParseErrorCode, type ParseError } from 'jsonc-parser';
import { DecklogError } from '../../../contracts/index.js';
import { requireValid } from '../../../contracts/validation.js';
import type { CustomModels, CustomProvider } from '../adapter.js';
import { partsOf } from './providers.js';

const COMMAND_TIMEOUT_MS = 10_000;
/** `$NAME` and `${NAME}`, and the escapes `$$` and `$!`. */
const REFERENCE = /\$(?:([$!])|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})/g;
const SECRET_HEADER = /key|token|secret|auth|cookie/i;

/** Only what Decklog acts on. pi checks the rest. */
const access = {
  baseUrl: Type.Optional(Type.String()),
  apiKey: Type.Optional(Type.String()),
  headers: Type.Optional(Type.Record(Type.String(), Type.String())),
};
const ModelsFile = Type.Object({
  providers: Type.Record(
    Type.String(),
    Type.Object({
      ...access,
      models: Type.Optional(Type.Array(Type.Object({ id: Type.String(), ...access }))),
      modelOverrides: Type.Optional(Type.Record(Type.String(), Type.Object(access))),
    }),
  ),
});

/** pi would work out keys and headers itself, inside the sandbox. So the host does, and pi is told only of variables. */
export function readModelsFile(file: string, models: string[]): CustomModels {
  const wanted = models.map(partsOf);
  const values: { variable: string; given: string; isSecret: boolean }[] = [];
  function setAside(given: string, isSecret: boolean): string {
    const variable = `MODELS_JSON_${values.length + 1}`;
    values.push({ variable, given, isSecret: isSecret || /^!|\$/.test(given) });
    return `$${variable}`;
  }

  const providers: Record<string, CustomProvider> = {};
  for (const [name, provider] of Object.entries(readProviders(file))) {
    const ids = wanted.filter((each) => each.provider === name).map(({ id }) => id);
    if (ids.length === 0) continue;
    providers[name] = provider;
    provider.models &&= provider.models.filter(({ id }) => ids.includes(id));
    provider.modelOverrides &&= Object.fromEntries(
      Object.entries(provider.modelOverrides).filter(([id]) => ids.includes(id)),
    );
    provider.apiKey &&= setAside(provider.apiKey, true);
    for (const { headers = {} } of [
      provider,
      ...(provider.models ?? []),
      ...Object.values(provider.modelOverrides ?? {}),
    ])
      for (const [header, given] of Object.entries(headers))
        headers[header] = setAside(given, SECRET_HEADER.test(header));
  }

  return {
    file,
    providers,
    logsIn: models.filter((model) => providers[partsOf(model).provider]?.apiKey),
    variables: values
      .flatMap(({ given }) => (given.startsWith('!') ? [] : [...given.matchAll(REFERENCE)]))
      .flatMap(([, , bare, braced]) => bare ?? braced ?? []),
    async resolve(hostEnv) {
      const env: Record<string, string> = {};
      for (const { variable, given } of values) env[variable] = await valueOf(given, file, hostEnv);
      return { env, secrets: values.flatMap(({ variable, isSecret }) => (isSecret && env[variable]) || []) };
    },
  };
}

function readProviders(file: string): Record<string, CustomProvider> {
  const text = readFileSync(file, 'utf8').replace(/^\uFEFF/, '');
  const errors: ParseError[] = [];
  const content: unknown = parse(text, errors, { allowTrailingComma: true });
  const [first] = errors;
  if (!first) return requireValid(ModelsFile, content, 'models.json').providers;
  const line = text.slice(0, first.offset).split('\n').length;
  throw new Error(`line ${line} of ${file} is not JSON (${printParseErrorCode(first.error)})`);
}

async function valueOf(given: string, file: string, hostEnv: NodeJS.ProcessEnv): Promise<string> {
  const env = Object.fromEntries(Object.entries(hostEnv).filter(([name]) => !name.startsWith('DECKLOG_')));
  if (!given.startsWith('!'))
    return given.replace(
      REFERENCE,
      (_, sign?: string, bare?: string, braced = '') => sign ?? env[bare ?? String(braced)] ?? '',
    );
  const options = { cwd: dirname(file), env, timeout: COMMAND_TIMEOUT_MS };
  // Neither the command nor its complaint is quoted, since either may hold the key.
  const { stdout } = await promisify(exec)(given.slice(1), options).catch(() => ({ stdout: '' }));
  if (stdout.trim()) return stdout.trim();
  const problem = `A command in models.json failed, printed nothing, or took over ${COMMAND_TIMEOUT_MS / 1000} s.`;
  throw new DecklogError('unavailable', problem, 'Run it on the host, as the user that runs Decklog.');
}
