import { Value } from '@sinclair/typebox/value';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { asOneLine, Payload, ResultUsage } from '../../../libs/contracts/tasks/index.js';
import { SecretMask } from '../../../libs/agent-host/observations/secret-mask.js';
import { AttemptFailure } from '../attempt/attempt-failure.js';
import { parsePayload, PAYLOAD_INSTRUCTIONS } from '../attempt/payload.js';
import type { Performer, Work } from '../attempt/work.js';
import { outwaitProvider, type ProviderError } from './outwait-provider.js';
import type { Answer, Endpoint, Provider } from './provider.js';

const MAX_NAME_BYTES = 200;
/** Lets the attempt's own timer end a request first, so that it counts as `timed_out`. */
const TIMEOUT_MARGIN_MS = 5000;

/** Each SDK is loaded only by a worker that uses it. */
const PROVIDERS = {
  anthropic: { variables: 'ANTHROPIC', load: () => import('./anthropic.js') },
  openai: { variables: 'OPENAI', load: () => import('./openai.js') },
};

export interface ModelChoice {
  provider: keyof typeof PROVIDERS;
  model: string;
  maxTokens: number;
}

/** Puts the prompt to a model in one request, with the payload as its output schema. */
export async function modelPerformer(choice: ModelChoice, env: NodeJS.ProcessEnv): Promise<Performer> {
  const { variables, load } = PROVIDERS[choice.provider];
  const endpoint = endpointOf(variables, env);
  const provider = (await load()).openProvider(endpoint);
  const mask = new SecretMask([endpoint.apiKey]);
  const model = { provider: choice.provider, requested: choice.model };
  return {
    kind: 'api',
    model,
    perform: (work) =>
      work.report.step('model', `Ask ${choice.model}`, async () => {
        const answer = await outwaitProvider(() => ask(provider, choice, work), work).catch(
          (error: unknown) => {
            throw providerFailure(error, mask);
          },
        );
        const [observed, finish] = [answer.model, answer.finish].map((name) =>
          asOneLine(name ?? '', MAX_NAME_BYTES),
        );
        work.findings.model = { ...model, ...(observed && { observed }), finish };
        work.findings.usage = Value.Check(ResultUsage, answer.usage) ? answer.usage : undefined;
        work.report.log(`The answer ended with "${answer.finish}".`);
        return payloadOf(answer, provider);
      }),
  };
}

/** A server of one's own may need no key, though the SDKs insist on sending one. */
function endpointOf(variables: string, env: NodeJS.ProcessEnv): Endpoint {
  const baseURL = env[`${variables}_BASE_URL`]?.trim() || undefined;
  const apiKey = env[`${variables}_API_KEY`]?.trim() || (baseURL && 'none');
  if (apiKey) return { apiKey, baseURL };
  const remedy = `Set it, or set ${variables}_BASE_URL to a server that needs no key.`;
  throw new DecklogError('invalid_input', `${variables}_API_KEY is not set.`, remedy);
}

function ask(
  provider: Provider,
  { model, maxTokens }: ModelChoice,
  { claim, signal }: Work,
): Promise<Answer> {
  return provider.ask({
    model,
    system: `Do the task that you are given, and answer with ${PAYLOAD_INSTRUCTIONS}`,
    prompt: claim.spec.prompt,
    schema: Payload,
    maxTokens,
    timeoutMs: claim.spec.timeoutSeconds * 1000 + TIMEOUT_MARGIN_MS,
    signal,
  });
}

function payloadOf({ ending, text, finish }: Answer, { statusInAnyCase }: Provider): Payload {
  switch (ending) {
    case 'whole':
      return parsePayload(text, { statusInAnyCase });
    case 'refused':
      throw new AttemptFailure('refused', 'provider_refusal', `The provider refused (${finish}). ${text}`);
    case 'cut-off':
      throw new AttemptFailure('incomplete', 'cut_off', `The answer was cut off (${finish}).`);
    case 'unfit':
      throw new AttemptFailure('invalid_output', 'unexpected_stop', `The answer ended with "${finish}".`);
  }
}

/** Some providers quote the key in their errors. */
function providerFailure(error: unknown, mask: SecretMask): AttemptFailure {
  const { status, message } = error as ProviderError;
  return new AttemptFailure('provider_error', status ? `http_${status}` : 'no_answer', mask.text(message));
}
